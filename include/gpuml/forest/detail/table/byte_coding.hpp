// Finds the features of a dense table that have few enough values to be bytes, and lays a row out.
#pragma once

#include <gpuml/forest/detail/table/binning.hpp>

#include <map>

namespace gpuml::forest::detail {

/// A hash set of a feature's non-zero values, which gives up once a byte cannot number them.
struct value_set {
  static constexpr unsigned most = byte_dictionary::size - 1;
  static constexpr unsigned places = 2 * byte_dictionary::size;

  unsigned count;
  unsigned words[places];

  GPUML_INLINE void add(float value) {
    const auto word = is_missing(value) ? 0x7fc0'0000U : bit_cast<unsigned>(value);
    unsigned place = word * 0x9e37'79b9U >> 23U;
    for (unsigned tries = 0; tries < places; ++tries, place = (place + 1) % places) {
      unsigned held = cached_load(words + place);
      if (held == 0 && fresh_load(&count) > most) return;
      if (held == 0) held = atomic_claim(words + place, word);
      if (held == 0) atomic_add(&count, 1U);
      if (held == 0 || held == word) return;
    }
  }
};

template <class Layout>
struct collect_values {
  typed_matrix<Layout> rows;
  feature_map map;
  value_set* sets;

  template <class Lanes>
  GPUML_INLINE void operator()(index_t row, const Lanes& lanes) const {
    const auto reader = rows.row(row);
    for (index_t entry = lanes.lane; entry < reader.size(); entry += lanes.size) {
      const auto value = static_cast<float>(reader.value(entry));
      const int feature = value != 0 ? map.feature_of(reader.column(entry)) : -1;
      if (feature >= 0 && cached_load(&sets[feature].count) <= value_set::most) sets[feature].add(value);
    }
  }
};

/// A row has its floats and then its bytes. Without places, it is a float for each feature.
class row_format {
 public:
  explicit row_format(index_t features) : words_(features) {}

  /// `sets` has each feature's values, unless it is empty.
  row_format(const table_features& features, const std::vector<value_set>& sets) {
    index_t floats = 0;
    for (index_t feature = 0; feature < features.count(); ++feature) {
      places_.push_back({0, 0, dictionary_for(features, feature, sets)});
      if (places_.back().dictionary < 0) places_.back().word = floats++;
    }
    index_t bytes = 4 * floats;
    for (dense_column& place : places_) {
      if (place.dictionary < 0) continue;
      place = {bytes / 4, static_cast<int>(bytes % 4 * 8), place.dictionary};
      ++bytes;
    }
    // A short row then lies within one sector.
    words_ =
        bytes <= 32 ? index_t{1} << bit_length(greater<index_t>(bytes - 1, 0) / 4) : round_up(bytes, 16) / 4;
  }

  [[nodiscard]] index_t words() const { return words_; }
  [[nodiscard]] const std::vector<dense_column>& places() const { return places_; }
  [[nodiscard]] const std::vector<byte_dictionary>& dictionaries() const { return dictionaries_; }

  [[nodiscard]] std::vector<std::uint8_t> zero_row() const {
    std::vector<std::uint8_t> row(places_.empty() ? 0 : 4 * words_);
    for (const dense_column& place : places_) {
      if (place.dictionary >= 0)
        row[place.byte()] = static_cast<std::uint8_t>(dictionaries_[place.dictionary].code_of(0));
    }
    return row;
  }

 private:
  int dictionary_for(const table_features& features, index_t feature, const std::vector<value_set>& sets) {
    const int levels = features.found.levels_of(feature);
    if (levels > 0) return levels < byte_dictionary::size ? run_from(0) : -1;
    if (!features.bins.empty()) return run_from(-features.bins[feature].zero);
    if (sets.empty() || sets[feature].count > value_set::most) return -1;
    std::vector<float> values{0};
    for (const unsigned word : sets[feature].words) {
      if (word != 0 && !is_missing(bit_cast<float>(word))) values.push_back(bit_cast<float>(word));
    }
    std::ranges::sort(values);
    return share_dictionary(std::move(values));
  }

  int run_from(int first) {
    std::vector<float> values(byte_dictionary::size - 1);
    for (float& value : values) value = static_cast<float>(first++);
    return share_dictionary(std::move(values));
  }

  /// Features with the same values, as pixels and indicators have, share one, so that it stays in the cache.
  int share_dictionary(std::vector<float> values) {
    const auto [entry, is_new] = numbers_.try_emplace(std::move(values), static_cast<int>(numbers_.size()));
    if (!is_new) return entry->second;
    const std::vector<float>& own = entry->first;
    const index_t zero = std::ranges::lower_bound(own, 0.F) - own.begin();
    byte_dictionary& made = dictionaries_.emplace_back();
    for (int code = 0; code < byte_dictionary::size; ++code) {
      const auto filler = static_cast<float>(code + 1 < byte_dictionary::size ? infinity() : not_a_number());
      made.values[code] = code < std::ssize(own) ? own[code] : filler;
      made.ranks[code] = code < std::ssize(own) ? static_cast<float>(code - zero) : filler;
    }
    return entry->second;
  }

  index_t words_ = 0;
  std::vector<dense_column> places_;
  std::vector<byte_dictionary> dictionaries_;
  std::map<std::vector<float>, int> numbers_;
};

inline namespace GPUML_ABI {

/// Each feature's. Empty if the rows are on a device whose budget has no room for them.
template <class Layout, class Executor>
std::vector<value_set> values_of(const Executor& executor, const matrix_view& rows,
                                 const table_features& features) {
  const trace_range<Executor> range{"find byte columns"};
  const index_t bytes = surveys_on_device(executor, rows)
                            ? footprint<value_set>(features.count()) + footprint<int>(features.count())
                            : 0;
  const reservation room{state_of(executor), 0, bytes};
  if (room.bytes() < bytes) return {};
  std::vector<value_set> sets(features.count());
  const auto pass = [&](const auto& launcher, const int* columns, value_set* into) {
    feature_map map = features.map(rows);
    map.columns = columns;
    launcher.for_each_lane_group(rows.rows, mean_row_length(rows), collect_values<Layout>{rows, map, into});
  };
  survey<Layout>(executor, rows, pass, features.found.columns, sets);
  return sets;
}

}  // namespace GPUML_ABI
}  // namespace gpuml::forest::detail
