// The model that is being served: the model file plus its journal. One thread rebuilds and reloads it, and
// each request keeps the version that it started with.
#pragma once

#include "../console.hpp"
#include "journal.hpp"
#include "metrics.hpp"
#include "rating_edits.hpp"
#include "service.hpp"

#include <gpuml/cf/model_file.hpp>

#include <filesystem>

namespace gpuml::cli {

class live_model {
 public:
  struct version {
    cf::batcher engine;
    index_t number = 1;
    index_t applied = 0;  ///< The journal's entries that are in it.
  };

  live_model(const service_options& options, const cf::model& loaded, const service_backend& backend,
             metric& builds)
      : options_(options), backend_(backend), builds_(builds), journal_(journal_path()) {
    if (options.folds) {
      publish(fold(loaded), 0);
    } else {
      adopt(loaded);
    }
    builder_ = std::thread{[this] { keep_up(); }};
  }

  live_model(const live_model&) = delete;
  live_model& operator=(const live_model&) = delete;

  ~live_model() {
    announce([&] { stopping_ = true; });
    builder_.join();
  }

  [[nodiscard]] std::shared_ptr<const version> current() const {
    const std::scoped_lock lock{mutex_};
    return current_;
  }

  /// The entries that have been acknowledged.
  [[nodiscard]] index_t recorded() const { return recorded_; }

  /// Returns once the entry is on the disk, with its number from 1.
  index_t record(std::string entry) {
    const std::scoped_lock lock{journal_mutex_};
    journal_.append(std::move(entry));
    announce([&] { recorded_ = std::ssize(journal_.entries()); });
    return recorded_;
  }

  void request_reload() {
    announce([&] { reload_due_ = true; });
  }

 private:
  static constexpr std::string_view fold_mark = "folded ";

  [[nodiscard]] std::string journal_path() const { return options_.model_path + ".journal"; }

  /// Names a model file by the checksum that ends it.
  static std::string mark_for(const std::string& path) {
    const io::detail::input_file file{path};
    std::uint64_t checksum = 0;
    if (file.size() >= 8) std::memcpy(&checksum, file.map().get() + file.size() - 8, 8);
    return detail::concat(fold_mark, checksum);
  }

  template <class Change>
  void announce(const Change& change) {
    const std::scoped_lock lock{mutex_};
    change();
    changed_.notify_one();
  }

  /// The old version is freed outside the lock.
  void publish(const cf::model& model, index_t applied) {
    auto next = std::make_shared<const version>(
        version{backend_.prepare(model, options_.batching), current_ ? current_->number + 1 : 1, applied});
    const std::scoped_lock lock{mutex_};
    current_.swap(next);
  }

  /// The model with the journal's entries from `first` on, and the end of those.
  std::pair<cf::model, index_t> updated(const cf::model& model, index_t first) {
    std::unique_lock lock{journal_mutex_};
    std::vector<std::string> entries{journal_.entries().begin() + first, journal_.entries().end()};
    const index_t last = recorded_ = std::ssize(journal_.entries());
    lock.unlock();
    std::erase_if(entries, [](const std::string& entry) { return entry.starts_with(fold_mark); });
    if (entries.empty()) return {model, last};
    return {backend_.update(model, merge_edits(entries), {[this](const progress&) { return !stopping_; }}),
            last};
  }

  /// The first entry that the model file lacks: 0, unless a fold was cut short after it replaced that file.
  index_t first_unfolded() {
    const std::scoped_lock lock{journal_mutex_};
    const std::vector<std::string>& entries = journal_.entries();
    if (entries.empty()) return 0;
    return entries.rend() - std::find(entries.rbegin(), entries.rend(), mark_for(options_.model_path));
  }

  /// At the start, entries that cannot be applied yet are no reason to serve nothing.
  void adopt(const cf::model& loaded) {
    const index_t first = first_unfolded();
    try {
      const auto [model, applied] = updated(loaded, first);
      publish(model, applied);
    } catch (const invalid_argument& fault) {
      if (current_) throw;
      warn("the journal cannot be applied yet: ", fault.what());
      publish(loaded, first);
    }
  }

  /// Moves the journal into the model file. Implicit ratings add up, so each must be applied exactly once,
  /// wherever this is cut short.
  cf::model fold(const cf::model& loaded) {
    if (journal_.entries().empty()) return loaded;
    journal_.claim();
    cf::model model = updated(loaded, first_unfolded()).first;
    const std::filesystem::path target = std::filesystem::canonical(options_.model_path);
    const std::string draft = target.string() + ".folded";
    cf::save(model, draft);
    std::filesystem::permissions(draft, std::filesystem::status(target).permissions());
    journal_.append(mark_for(draft));
    std::filesystem::rename(draft, target);
    journal_.sync_folder();
    std::filesystem::remove(journal_path());
    journal_ = journal{journal_path()};
    recorded_ = 0;
    return model;
  }

  void keep_up() {
    // A failed rebuild is tried again when there is news, or after a while.
    for (index_t tried = current_->applied;;) {
      std::unique_lock lock{mutex_};
      changed_.wait_for(lock, std::chrono::seconds{10},
                        [&] { return stopping_ || reload_due_ || recorded_ > tried; });
      if (stopping_) return;
      const bool reloads = std::exchange(reload_due_, false);
      lock.unlock();
      if (!reloads) tried = recorded_;
      if (reloads || recorded_ > current_->applied) build(reloads);
    }
  }

  void build(bool reloads) {
    const char* kind = reloads ? "reload" : "rebuild";
    const char* outcome = "ok";
    try {
      if (reloads) {
        adopt(cf::load(options_.model_path));
      } else {
        const auto [model, applied] = updated(current_->engine.model(), current_->applied);
        publish(model, applied);
      }
    } catch (const std::exception& failure) {
      outcome = "failed";
      if (!stopping_) warn("the ", kind, " failed, so the old model goes on serving: ", failure.what());
    }
    builds_.add(detail::concat("kind=\"", kind, "\",outcome=\"", outcome, '"'));
  }

  const service_options& options_;
  const service_backend& backend_;
  metric& builds_;
  std::mutex journal_mutex_;  ///< Taken before `mutex_`.
  journal journal_;
  std::atomic<index_t> recorded_ = 0;

  mutable std::mutex mutex_;
  std::condition_variable changed_;
  std::shared_ptr<const version> current_;  ///< Only the builder changes it, so only that reads it unlocked.
  bool reload_due_ = false;
  std::atomic<bool> stopping_ = false;
  std::thread builder_;
};

}  // namespace gpuml::cli
