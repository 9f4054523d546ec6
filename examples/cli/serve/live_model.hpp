// The model that is being served: the model file plus its journal. One thread updates and reloads it, and
// another folds the journal. Each request keeps the version that it started with.
#pragma once

#include "../common/console.hpp"
#include "fault_watch.hpp"
#include "group_commit.hpp"
#include "metrics.hpp"
#include "service.hpp"

#include <thread>

namespace gpuml::cli {

class live_model {
 public:
  struct version {
    served_engine engine;
    index_t number = 1;
    index_t applied = 0;     ///< The last sequence number that is in it.
    index_t generation = 0;  ///< Of the store.
  };

  live_model(const service_options& options, model_store store, const service_backend& backend,
             metric_family& builds)
      : options_(options), backend_(backend), builds_(builds), store_(std::move(store)) {
    if (options.folds && store_.has_journal_entries()) fold();
    is_read_only_ = store_.is_read_only();
    take_news();
    try {
      catch_up();
    } catch (const invalid_argument& fault) {
      // Entries that cannot be applied yet are no reason to serve nothing.
      warn("the journal cannot be applied yet: ", fault.what());
      publish(prepared(store_.model()), 0, store_.generation());
    }
    builder_ = std::thread{[this] { keep_up(); }};
    folder_ = std::thread{[this] { keep_journal_short(); }};
  }

  live_model(const live_model&) = delete;
  live_model& operator=(const live_model&) = delete;

  ~live_model() {
    announce([&] { stopping_ = true; });
    builder_.join();
    folder_.join();
  }

  [[nodiscard]] std::shared_ptr<const version> current() const {
    const std::scoped_lock lock{mutex_};
    return current_;
  }

  /// The entries that have been acknowledged.
  [[nodiscard]] index_t recorded() const { return recorded_; }

  /// Returns once the edits are on the disk, with their sequence number, from 1.
  index_t record(rating_edits edits) {
    return commits_.add(std::move(edits), [&](std::vector<rating_edits> batch) {
      const index_t count = std::ssize(batch);
      const std::scoped_lock lock{store_mutex_};
      write([&] { store_.record(std::move(batch)); });
      journal_watch_.clear();
      take_news(count);
      if (store_.journal_bytes() / fold_patience_ >= fold_bytes()) announce([&] { fold_due_ = true; });
      return recorded_ - count + 1;
    });
  }

  /// For a query that failed through no fault of its own.
  void doubt_device() { device_watch_.doubt(); }

  /// What keeps the server from working, or null. It names no path, because anyone may ask.
  const char* fault() {
    if (!device_watch_.passes([&] { std::ignore = current()->engine.recommend({0}, {.top = 1}); }))
      return "the device fails every query";
    const bool can_write = journal_watch_.passes([&] {
      const std::scoped_lock lock{store_mutex_};
      try {
        write([&] { store_.check_room(); });
        take_news();
      } catch (const journal_in_use&) {  // NOLINT(bugprone-empty-catch): another server takes the edits now
      }
    });
    return can_write ? nullptr : "the journal cannot be written";
  }

  void request_reload() {
    announce([&] { reload_due_ = true; });
  }

 private:
  using clock = std::chrono::steady_clock;
  enum class task : std::uint8_t { update, reload, relearn };

  template <class Change>
  void announce(const Change& change) {
    const std::scoped_lock lock{mutex_};
    change();
    changed_.notify_all();
  }

  /// Tells the builder what has happened to the store, whose mutex is held.
  void take_news(index_t added = 0) {
    announce([&] {
      recorded_ = std::max(recorded_ + added, std::ssize(store_.edits()));
      generation_ = store_.generation();
    });
  }

  /// A server that only reads, by its folder or by another's claim, is not at fault for refusing edits.
  template <class Write>
  void write(const Write& action) {
    try {
      action();
    } catch (const io_error& failure) {
      if (!is_read_only_ && dynamic_cast<const journal_in_use*>(&failure) == nullptr) journal_watch_.doubt();
      take_news();
      throw;
    }
  }

  /// The old version is freed outside the lock.
  void publish(served_engine engine, index_t applied, index_t generation) {
    auto next = std::make_shared<const version>(
        version{std::move(engine), current_ ? current_->number + 1 : 1, applied, generation});
    const std::scoped_lock lock{mutex_};
    current_.swap(next);
    changed_.notify_all();
  }

  [[nodiscard]] progress_callback until_stopped() const {
    return [this](const progress&) { return !stopping_; };
  }

  [[nodiscard]] served_engine prepared(const cf::model& model) const {
    return backend_.prepare(model, options_.batching);
  }

  [[nodiscard]] cf::model updated(const cf::model& model, const cf::changes& changed) const {
    return backend_.update(model, changed, {until_stopped()});
  }

  /// Serves all that the store has. It starts from the served model, unless the files have been read anew.
  void catch_up(double max_drift = 0) {
    std::unique_lock lock{store_mutex_};
    const index_t generation = store_.generation();
    const index_t last = recorded_;
    const bool goes_on = current_ && current_->generation == generation;
    const cf::model model = store_.model();
    const std::vector<rating_edits>& all = store_.edits();
    const std::vector<rating_edits> edits{goes_on ? all.end() - (last - current_->applied) : all.begin(),
                                          all.end()};
    lock.unlock();
    publish(goes_on ? current_->engine.updated(merge_edits(current_->engine.outline(), edits),
                                               {max_drift, until_stopped()})
                    : prepared(edits.empty() ? model : updated(model, merge_edits(model, edits))),
            last, generation);
  }

  void fold() {
    model_update turn{options_.model_path, options_.preferred};
    const cf::model& old = turn.old().model();
    turn.commit(turn.old().edits().empty() ? old : updated(old, turn.after_journal({})));
    store_.reload();
  }

  /// An entry takes about 100 bytes, so a fold comes after some 10,000, or one for every 100 ratings.
  [[nodiscard]] index_t fold_bytes() const {
    return options_.fold_bytes.value_or(std::max<index_t>(1_MiB, store_.model().rating_count()));
  }

  void keep_journal_short() {
    // Edits that are not yet served must stay in the store.
    const auto served_edits = [&] {
      const auto live = current();
      return live->generation == store_.generation()
                 ? std::ssize(store_.edits()) - (recorded_ - live->applied)
                 : 0;
    };
    for (std::unique_lock lock{mutex_};; fold_due_ = false) {
      changed_.wait(lock, [&] { return stopping_ || (fold_due_ && current_->applied > folded_); });
      if (stopping_) return;
      folded_ = current_->applied;
      lock.unlock();
      const bool has_folded = attempt("fold", "so the journal goes on growing", [&] {
        store_.fold(store_mutex_, served_edits, std::bind_front(&live_model::updated, this));
      });
      fold_patience_ = has_folded ? 1 : 2 * fold_patience_;
      lock.lock();
    }
  }

  void keep_up() {
    using namespace std::chrono_literals;
    // A failed update is tried again when there is news, or after a while. A lull is the time to relearn.
    const auto news = [&] { return std::pair{generation_, recorded_.load()}; };
    const auto served = [&] { return std::pair{current_->generation, current_->applied}; };
    bool has_failed = false;
    for (auto tried = served();;) {
      std::unique_lock lock{mutex_};
      const bool has_drift = current_->engine.drift > 0;
      changed_.wait_for(lock, has_drift && !has_failed ? 500ms : 10s,
                        [&] { return stopping_ || reload_due_ || (news() != tried && news() != served()); });
      if (stopping_) return;
      const bool reloads = std::exchange(reload_due_, false);
      const auto latest = news();
      lock.unlock();
      if (!reloads) tried = latest;
      if (!reloads && latest == served() && !has_drift) continue;
      const auto start = clock::now();
      has_failed = !build(reloads ? task::reload : (latest != served() ? task::update : task::relearn));
      // Queries share the device, so a stream of edits must leave them most of it.
      std::this_thread::sleep_for(std::min<clock::duration>(4 * (clock::now() - start), 50ms));
    }
  }

  bool build(task kind) {
    const bool is_done =
        attempt(kind == task::reload ? "reload" : "rebuild", "so the old model goes on serving", [&] {
          if (kind == task::reload) {
            const std::scoped_lock lock{store_mutex_};
            store_.reload();
            take_news();
          }
          catch_up(kind == task::relearn ? 0 : options_.max_drift);
        });
    if (!is_done) doubt_device();
    return is_done;
  }

  template <class Action>
  bool attempt(const char* kind, const char* otherwise, const Action& action) {
    bool is_done = true;
    try {
      action();
    } catch (const std::exception& failure) {
      is_done = false;
      if (!stopping_) warn("the ", kind, " failed, ", otherwise, ": ", failure.what());
    }
    builds_.add(concat("kind=\"", kind, "\",outcome=\"", is_done ? "ok" : "failed", '"'));
    return is_done;
  }

  const service_options& options_;
  const service_backend& backend_;
  metric_family& builds_;
  std::mutex store_mutex_;  ///< Taken before `mutex_`.
  model_store store_;
  bool is_read_only_ = false;
  fault_watch device_watch_{true};
  fault_watch journal_watch_{false};
  std::atomic<index_t> recorded_ = 0;
  group_commit<rating_edits> commits_;
  std::atomic<index_t> fold_patience_ = 1;  ///< It doubles with each failure.

  mutable std::mutex mutex_;
  std::condition_variable changed_;
  std::shared_ptr<const version> current_;  ///< Only the builder changes it, so only that reads it unlocked.
  index_t generation_ = 0;
  bool reload_due_ = false;
  bool fold_due_ = false;
  index_t folded_ = 0;  ///< The last sequence number that a fold has tried to take.
  std::atomic<bool> stopping_ = false;
  std::thread builder_;
  std::thread folder_;
};

}  // namespace gpuml::cli
