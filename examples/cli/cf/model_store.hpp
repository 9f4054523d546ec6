// A recommender on the disk: its model file and its journal. Every command that writes either does so here.
//
// Writers of the model take turns under one lock, which an update holds from its read to its write. A second
// lock is held only while an entry is added or files are swapped, so that a server takes edits meanwhile.
#pragma once

#include "file_lock.hpp"
#include "journal.hpp"
#include "model_paths.hpp"
#include "rating_edits.hpp"

#include <mutex>

namespace gpuml::cli {

/// Which wins where a journal and a model that it does not follow have both changed a rating.
enum class preference : std::uint8_t { model, journal, neither };

/// A model file and the edits that it lacks, as they were at one moment. Not thread-safe.
class model_store {
 public:
  /// It writes nothing, and needs no lock.
  model_store(const std::string& name, preference preferred);

  [[nodiscard]] const cf::model& model() const { return model_; }
  [[nodiscard]] const std::vector<rating_edits>& edits() const { return edits_; }
  [[nodiscard]] bool has_journal_entries() const { return has_entries_; }
  [[nodiscard]] index_t journal_bytes() const { return journal_.bytes(); }
  [[nodiscard]] bool is_read_only() const { return !model_paths::can_make(paths_.journal); }

  /// It grows whenever the model or the edits have changed other than by `record` or `fold`.
  [[nodiscard]] index_t generation() const { return generation_; }

  /// If the files cannot be used, it throws and keeps what it has.
  void reload() { reload(nullptr); }

  /// All of the edits are on the disk when this returns, by one write. It first reloads if another process
  /// has changed a file.
  void record(std::vector<rating_edits> batch);

  using updater = std::function<cf::model(const cf::model&, const cf::changes&)>;

  /// Moves the first `foldable()` edits into the model file, and stays in its generation. It holds `guard`,
  /// which guards this store, only at its start and its end, so that edits go on coming.
  void fold(std::mutex& guard, const std::function<index_t()>& foldable, const updater& update);

  /// Throws unless the last edits that `record` failed to write would fit now.
  void check_room();

  /// Puts a model that was built afresh at a path. The edits that it lacks stay in the journal.
  static void replace(const std::string& name, const cf::model& built);

 private:
  friend class model_update;

  model_store(model_paths paths, preference preferred) : paths_(std::move(paths)), preferred_(preferred) {}

  journal_content open_journal();
  void read(const model_store* known);
  void reload(const model_store* known);
  [[nodiscard]] std::string carry_to(const cf::model& model);
  [[nodiscard]] bool is_stale(const model_paths& now) const;
  void prepare_to_write(const model_paths& now);
  void write_journal(const std::string& model_draft);
  void take_folded(const cf::model& folded, const std::string& model_draft, index_t count);
  void reopen_journal();
  void link_journal(bool exists) const;

  model_paths paths_;
  preference preferred_;
  cf::model model_;
  std::uint64_t checksum_ = 0;
  std::vector<rating_edits> edits_;
  std::string notice_;  ///< Of edits that were carried over to this model.
  journal journal_;
  bool has_entries_ = false;
  bool can_append_ = false;  ///< The journal is in its place, follows this model, and holds just `edits_`.
  std::optional<std::uint64_t> refused_checksum_;
  std::size_t wanted_bytes_ = 0;
  index_t generation_ = 0;
};

/// One writer's turn at a model. The new model has the journal's edits, and then the writer's own.
class model_update {
 public:
  /// Waits for its turn.
  model_update(const std::string& name, preference preferred);

  [[nodiscard]] const model_store& old() const { return old_; }

  /// All that is to change in `old().model()`.
  [[nodiscard]] cf::changes after_journal(cf::changes own);

  /// Edits that a server has taken meanwhile stay in the journal.
  void commit(const cf::model& updated) const;

 private:
  file_lock turn_;
  model_store old_;
  removal_index removed_;
};

}  // namespace gpuml::cli
