// The words among a table's features. While it is parsed, a word is a NaN that carries its number. Once each
// column's kind is known, from a schema or from all of its cells, words become levels.
#pragma once

#include <gpuml/core/detail/hot_loop.hpp>
#include <gpuml/core/detail/thread_pool.hpp>
#include <gpuml/io/dataset.hpp>
#include <gpuml/io/detail/columns.hpp>
#include <gpuml/io/detail/missing.hpp>

#include <map>
#include <unordered_map>

namespace gpuml::io::detail {

inline constexpr std::uint64_t word_tag = 0x7ffc'0000;

inline double word_cell(int number) {
  return bit_cast<double>(word_tag << 32U | static_cast<unsigned>(number));
}

/// -1 for a number or a missing cell.
GPUML_ALWAYS_INLINE inline int word_in(double cell) {
  const auto bits = bit_cast<std::uint64_t>(cell);
  return bits >> 32U == word_tag ? static_cast<int>(bits & 0xffff'ffffU) : -1;
}

/// What a word such as "TRUE" or "None" means among numbers, if anything.
inline std::optional<double> meaning_among_numbers(std::string_view word) {
  return is_missing_number(word) ? not_a_number() : truth_value(word);
}

/// As "1,234.50", "$12" and "7 %" are.
inline bool is_formatted_number(std::string_view word) {
  std::string bare;
  for (const char c : word) {
    const bool is_sign = static_cast<unsigned char>(c) >= 0x80;  // as the euro's is
    if (!is_sign && std::string_view{"$%,' "}.find(c) == std::string_view::npos) bare += c;
  }
  return to_number<double>(bare).has_value();
}

/// A number among a category's words is a level by its value, so "7" and "7.0" are one.
inline std::string level_name(double number) { return concat(number + 0.); }

/// Counts a column's cells by what they are, and so finds its kind.
class column_census {
 public:
  column_census(const dense_matrix<double>& x, index_t feature, const id_table& words) {
    for (index_t row = 0; row < x.rows; ++row) {
      const double cell = x.values[row * x.columns + feature];
      if (word_in(cell) >= 0) {
        ++words_[word_in(cell)];
      } else if (!is_missing(cell)) {
        ++numbers_[cell + 0.];
      }
    }
    for (const auto& [number, count] : numbers_) {
      levels_.push_back(level_name(number));
      number_cells_ += count;
    }
    for (const auto& [word, count] : words_) {
      levels_.emplace_back(words[word]);
      if (is_missing_number(words[word])) continue;
      word_cells_ += count;
      (is_formatted_number(words[word]) ? formatted_ : plain_words_) += 1;
    }
    std::ranges::sort(levels_);
  }

  [[nodiscard]] const std::vector<std::string>& levels() const { return levels_; }

  /// Either its words are very few, or they are of few kinds beside many measurements.
  [[nodiscard]] bool words_are_strays() const {
    const index_t measurements = std::ssize(numbers_) + formatted_;
    return (number_cells_ > word_cells_ && word_cells_ <= greater<index_t>(1, number_cells_ / 50)) ||
           (measurements > 20 && 10 * plain_words_ <= measurements);
  }

  [[nodiscard]] bool is_id(index_t rows) const {
    const index_t cells = number_cells_ + word_cells_;
    return cells >= greater<index_t>(10, rows / 2) && 10 * std::ssize(levels_) >= 9 * cells;
  }

 private:
  std::unordered_map<double, index_t> numbers_;
  std::unordered_map<int, index_t> words_;
  std::vector<std::string> levels_;
  index_t number_cells_ = 0;
  index_t word_cells_ = 0;
  index_t formatted_ = 0;
  index_t plain_words_ = 0;
};

class raw_cells {
 public:
  raw_cells(std::string path, const column_roles& roles, const std::optional<schema>& given)
      : path_(std::move(path)), roles_(roles), is_given_(given), first_words_(roles.features().size()) {
    schema_ = given.value_or(roles.bare_schema());
    if (roles.features().size() != schema_.features.size()) {
      throw parse_error{path_, concat("it has ", roles.features().size(), " features, but the model has ",
                                      schema_.features.size())};
    }
    if (is_given_) index_levels();
  }

  [[nodiscard]] const io::schema& schema() const { return schema_; }
  [[nodiscard]] bool is_given() const { return is_given_; }
  [[nodiscard]] index_t unknown_levels() const { return unknown_levels_; }

  /// Each feature's first cell that cannot be a number.
  std::optional<parse_error>& first_word(index_t feature) { return first_words_[feature]; }

  /// From a piece's numbers for its words to the file's.
  void renumber(const id_table& own, double* cells, index_t count) {
    if (own.size() == 0) return;
    std::vector<double> renumbered(own.size());
    for (int i = 0; i < own.size(); ++i) renumbered[i] = word_cell(words_.add(own[i]));
    optimised([=, by_own = renumbered.data()] GPUML_INLINE_LAMBDA() {
      for (index_t i = 0; i < count; ++i)
        cells[i] = word_in(cells[i]) >= 0 ? by_own[word_in(cells[i])] : cells[i];
    });
  }

  /// Turns words into levels. Without a given schema, `x` must be the whole table.
  void settle(thread_pool& threads, dense_matrix<double>& x) {
    if (!is_given_) {
      threads.run(x.columns, [&](index_t feature) { find_kind(x, feature); });
      index_levels();
    }
    for (index_t feature = 0; feature < x.columns; ++feature) {
      const std::optional<parse_error>& stray = first_words_[feature];
      if (stray && schema_.features[feature].kind == column_kind::number &&
          (!is_given_ || !holds_truths(x, feature)))
        throw parse_error{*stray};
    }
    const index_t grain = ceil_div(1 << 16, x.columns + 1);
    const bool any_work = words_.size() > 0 || !schema_.categorical().empty();
    threads.run(any_work ? ceil_div(x.rows, grain) : 0, [&](index_t task) {
      for (index_t i = task * grain * x.columns; i < lesser(x.rows, (task + 1) * grain) * x.columns; ++i)
        x.values[i] = value_of(x.values[i], i % x.columns);
    });
    words_ = {};
    first_words_.assign(first_words_.size(), std::nullopt);
  }

  /// Turns labels that are places in `names` into their values, or if any is a word into its level.
  void settle_labels(const id_table& names, std::vector<double>& y) {
    std::vector<std::string> texts;
    texts.reserve(names.size());
    for (int i = 0; i < names.size(); ++i) texts.emplace_back(names[i]);
    column& label = schema_.label;
    const bool are_words = label.kind == column_kind::category || !std::ranges::all_of(texts, is_number);
    std::vector<std::string> sorted = texts;
    std::ranges::sort(sorted);
    id_table levels;
    for (const std::string& level : label.levels) levels.add(level);
    for (const std::string& text : are_words ? sorted : std::vector<std::string>{}) {
      if (levels.add(text) == std::ssize(label.levels)) label.levels.push_back(text);
    }
    label.kind = are_words ? column_kind::category : column_kind::number;
    std::vector<double> values;
    values.reserve(texts.size());
    for (const std::string& text : texts)
      values.push_back(are_words ? levels.find(text) : number_with_either_mark(text).value_or(0));
    for (double& value : y) value = is_missing(value) ? value : values[static_cast<index_t>(value)];
  }

 private:
  struct level_index {
    id_table words;
    std::map<double, int> numbers;
  };

  void find_kind(const dense_matrix<double>& x, index_t feature) {
    column& own = schema_.features[feature];
    const std::optional<parse_error>& first = first_words_[feature];
    const bool is_named = own.kind == column_kind::category;
    if (!is_named && !first) return;
    const column_census census{x, feature, words_};
    if (!is_named && census.words_are_strays()) return;
    if (!is_named && census.is_id(x.rows)) {
      throw parse_error{
          path_, concat("nearly every row has its own word in ", roles_.describe(roles_.features()[feature]),
                        ", as an id or free text would; leave it out with the ignore option")};
    }
    own.kind = column_kind::category;
    own.levels = census.levels();
  }

  /// True and False are words as much as numbers, so a stray one among them is only an unknown level.
  [[nodiscard]] bool holds_truths(const dense_matrix<double>& x, index_t feature) const {
    for (index_t row = 0; row < x.rows; ++row) {
      if (const int word = word_in(x.values[row * x.columns + feature]);
          word >= 0 && truth_value(words_[word]))
        return true;
    }
    return false;
  }

  void index_levels() {
    indexes_.resize(schema_.features.size());
    for (std::size_t feature = 0; feature < indexes_.size(); ++feature) {
      for (const std::string& level : schema_.features[feature].levels) {
        const int place = indexes_[feature].words.size();
        require(indexes_[feature].words.add(level) == place, "the schema lists the level ", in_quotes(level),
                " twice");
        if (const std::optional<double> number = to_number<double>(level); number && is_finite(*number))
          indexes_[feature].numbers.emplace(*number, place);
      }
    }
  }

  double value_of(double cell, index_t feature) {
    const int word = word_in(cell);
    if (word < 0 && is_missing(cell)) return cell;
    if (schema_.features[feature].kind == column_kind::number) {
      if (const std::optional<double> number = word < 0 ? cell : meaning_among_numbers(words_[word]))
        return *number;
    }
    const level_index& index = indexes_[feature];
    const auto number = word < 0 ? index.numbers.find(cell) : index.numbers.end();
    const int level =
        word >= 0 ? index.words.find(words_[word]) : (number != index.numbers.end() ? number->second : -1);
    if (level < 0) ++unknown_levels_;
    return level < 0 ? not_a_number() : level;
  }

  std::string path_;
  const column_roles& roles_;
  bool is_given_;
  io::schema schema_;
  id_table words_;
  std::vector<std::optional<parse_error>> first_words_;
  std::vector<level_index> indexes_;
  std::atomic<index_t> unknown_levels_ = 0;
};

}  // namespace gpuml::io::detail
