// What the subcommands that read a forest share.
#pragma once

#include "../common/tables.hpp"

#include <gpuml/forest.cuh>

#include <fstream>

namespace gpuml::cli {

/// gpuml's own file, or a Treelite checkpoint, which starts with its version.
inline forest::model load_forest(const std::string& name) {
  return plain_file{input_path(name)}.read([](const std::string& path) {
    std::string start(4, '?');
    std::ifstream{path}.read(start.data(), std::ssize(start));
    return start.ends_with(std::string(3, '\0')) ? forest::load_treelite(path) : forest::load(path);
  });
}

/// Has a table read as the model's was.
inline void read_for(const forest::model& model, io::read_options& reading) {
  // A schema has an entry for each feature, and hashed text has billions.
  constexpr index_t most_table_columns = 1 << 20;
  reading.features = model.feature_count();
  reading.feature_names = model.feature_names();
  reading.text_labels = !model.is_regression();
  if (model.takes_missing() && model.feature_count() <= most_table_columns) reading.schema = model.schema();
}

/// Elsewhere a level could be taken for its place.
inline void require_words(const io::read_options& reading, const io::data_reader& reader,
                          const std::string& path) {
  require(!reading.schema || reading.schema->categorical().empty() || reader.format() == io::data_format::csv,
          path, " is not CSV, but the model has categories that it knows by their words");
}

inline void warn_of_unknown_levels(const std::string& path, const io::data_reader& reader) {
  const index_t cells = reader.unknown_levels();
  if (cells > 0)
    warn(path, ": ", cells, cells == 1 ? " cell has" : " cells have",
         " a level that training never saw, which counts as missing");
}

inline std::string feature_name(const forest::model& model, index_t feature, int first_number) {
  return model.feature_names().empty() ? concat(feature + first_number) : model.feature_names()[feature];
}

}  // namespace gpuml::cli
