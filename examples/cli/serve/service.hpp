// The recommendation service, apart from the executor that it runs on.
#pragma once

#include "../cf/model_store.hpp"
#include "http_server.hpp"

#include <gpuml/cf/batcher.hpp>
#include <gpuml/cf/settings.hpp>

namespace gpuml::cli {

struct service_options {
  std::string model_path;
  std::string host = "127.0.0.1";
  int port = 8080;
  std::string token;
  bool folds = false;  ///< At the start.
  /// The journal's bytes at which it is folded while serving. Unset: by the model's size.
  std::optional<index_t> fold_bytes;
  double max_drift = 0.01;
  preference preferred = preference::neither;
  http_limits limits;
  cf::batcher_options batching;
};

/// A recommender, on whichever executor.
struct served_engine : cf::batcher {
  double drift;
  std::function<served_engine(const cf::changes&, const cf::update_options&)> updated;
};

struct service_backend {
  std::function<served_engine(const cf::model&, const cf::batcher_options&)> prepare;
  std::function<cf::model(const cf::model&, const cf::changes&, const cf::build_options&)> update;
};

/// Must come before any thread starts, so that the signals reach only `run_service`.
void hold_signals();

/// Serves until SIGTERM or SIGINT.
void run_service(service_options options, model_store store, const service_backend& backend);

}  // namespace gpuml::cli
