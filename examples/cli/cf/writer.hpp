// Builds a recommender's model on the chosen device, and writes it.
#pragma once

#include "model_store.hpp"
#include "options.hpp"
#include "work.hpp"

#include <gpuml/cf.cuh>

namespace gpuml::cli {

inline void add_prefer_option(arguments& args, preference& preferred) {
  args.option("--prefer model|journal", "which wins where a replaced MODEL and its journal conflict",
              [&preferred](const option_value& value) {
                preferred = static_cast<preference>(value.choice({"model", "journal"}));
              });
}

template <class Make>
cf::model build_on(const device_options& device, double operations, bool quiet, const Make& make) {
  cf::model model;
  progress_line line{"building", quiet};
  device.run(operations, [&](const auto& exec) { model = make(exec, cf::build_options{line.callback()}); });
  return model;
}

inline void print_size(const cf::model& model) {
  print(model.users().size(), " users, ", model.items().size(), " items, ", model.ratings().values.size(),
        " ratings, ", model.neighbours().entries().size(), " neighbours\n");
}

/// For a model that owes nothing to the one at the path.
template <class Make>
void make_model(const device_options& device, double operations, const std::string& path, bool quiet,
                const Make& make) {
  const cf::model model = build_on(device, operations, quiet, make);
  model_store::replace(output_path(path), model);
  if (!quiet && path != "-") print_size(model);
}

}  // namespace gpuml::cli
