// Works out from its first records how a ratings file is laid out.
#pragma once

#include <gpuml/io/detail/rating_header.hpp>
#include <gpuml/io/detail/rating_times.hpp>

namespace gpuml::io::detail {

/// Fields count from 0, and -1 is none.
struct rating_layout {
  char delimiter = ',';
  char decimal_mark = 0;  ///< 0: either.
  int user = 0;
  int item = 1;  ///< None in the Netflix Prize's layout, where a line "item:" heads that item's ratings.
  int rating = 2;
  int time = -1;
  bool has_compact_dates = false;
  int most_fields = std::numeric_limits<int>::max();
  bool skips_incomplete = false;
  bool numbered_users = false;  ///< With `skips_incomplete`, judging by the first records.
  bool numbered_items = false;
  index_t records = -1;  ///< If the file states their number.
};

class rating_sniffer {
 public:
  rating_sniffer(text_input& input, const rating_options& options) : input_(input), options_(options) {
    input.read_ahead(sample_bytes);
    layout_.delimiter = options.delimiter;
    layout_.decimal_mark = options.decimal_mark;
    layout_.skips_incomplete = options.skip_incomplete;
    if (const std::string_view start = input.lines(); start.starts_with("sep=") && start.find('\n') <= 6) {
      if (options.delimiter == 0) layout_.delimiter = start[4];
      input.consume(start.find('\n') + 1, 1);
    }
    text_ = input.lines();
  }

  /// Consumes the titles and the header.
  rating_layout sniff() {
    try {
      const bool is_market = lower_case(std::string{text_.substr(0, 14)}) == "%%matrixmarket";
      const std::string_view preamble{text_.data(), is_market ? read_matrix_market() : read_start()};
      if (reads_times() && first_data_ < records_.size()) find_times();
      input_.consume(preamble.size(), count_of(preamble, '\n'));
    } catch (const text_fault& fault) {
      throw_at(input_, text_, fault);
    }
    if (layout_.skips_incomplete) {
      layout_.numbered_users = profile_of(records_, first_data_, layout_.user).are_numbers();
      layout_.numbered_items =
          layout_.item >= 0 && profile_of(records_, first_data_, layout_.item).are_numbers();
    }
    return layout_;
  }

  /// Which column was taken for what. Empty for a file without records.
  [[nodiscard]] std::string describe() const {
    if (records_.empty()) return "";
    const auto column = [&](int place) {
      return place < std::ssize(names_) ? in_quotes(names_[place]) : concat("field ", place + 1);
    };
    return concat("user = ", column(layout_.user),
                  ", item = ", layout_.item < 0 ? "the line above that ends in ':'" : column(layout_.item),
                  layout_.rating < 0 ? ", no rating" : ", rating = " + column(layout_.rating),
                  layout_.time < 0 ? "" : ", time = " + column(layout_.time));
  }

 private:
  static constexpr std::size_t sample_bytes = 64_KiB;

  static bool is_item_line(const sampled_record& row) {
    return row.width() == 1 && row.fields[0].ends_with(':');
  }

  /// Returns where the data starts.
  const char* read_start() {
    if (layout_.delimiter == 0) layout_.delimiter = best_rating_delimiter(text_, names_both_ids);
    records_ = sample_ratings(text_, layout_.delimiter);
    if (records_.empty()) return text_.data();
    const sampled_record& first = records_[0];
    if (options_.header.value_or(true) && has_number(first))
      names_ = commented_names(text_, first, layout_.delimiter);
    const std::optional<std::size_t> header = names_.empty() ? find_header(records_, options_) : std::nullopt;
    if (header) {
      names_ = records_[*header].fields;
      layout_.most_fields = static_cast<int>(names_.size());
      first_data_ = *header + 1;
    } else if (is_item_line(first)) {
      return read_item_blocks();
    } else if (names_.empty() && options_.header.value_or(true)) {
      names_ = commented_names(text_, first, layout_.delimiter);
    }
    const char* place = records_[header.value_or(0)].start;
    if (options_.delimiter == 0 && layout_.delimiter == '\t') check_tabs();
    if (!header && !options_.header) check_size_line();
    take(options_.columns.empty() ? found_roles(place) : roles_from_option(options_.columns), place);
    return first_data_ > 0 ? records_[first_data_ - 1].end : first.start;
  }

  [[nodiscard]] bool reads_times() const { return options_.times != rating_values::ignored; }

  [[nodiscard]] role_places found_roles(const char* place) const {
    const bool are_events = reads_times() && options_.values == rating_values::optional && names_.empty() &&
                            usual_width(records_).first == 3 &&
                            are_full_times(profile_of(records_, first_data_, 2));
    role_places places = role_finder{names_, records_, first_data_,
                                     are_events ? rating_values::ignored : options_.values, place}
                             .find();
    if (are_events) places[2] = -1;
    return places;
  }

  void find_times() {
    const std::vector<int> fields =
        options_.columns.empty() || layout_.item < 0
            ? time_fields(names_, records_, first_data_, {layout_.user, layout_.item, layout_.rating})
            : times_from_option(options_.columns);
    if (fields.empty() && options_.times == rating_values::optional) return;
    if (fields.size() != 1)
      throw text_fault{records_[first_data_].start,
                       concat(fields.size() > 1 ? "more than one column could hold" : "no column holds",
                              " the times; name one as time in the columns option")};
    layout_.time = fields[0];
    layout_.has_compact_dates = are_compact_dates(profile_of(records_, first_data_, layout_.time));
  }

  void take(const role_places& places, const char* place) {
    layout_.user = places[0];
    layout_.item = places[1];
    layout_.rating = places[2];
    bool has_ratings = false;
    for (std::size_t i = first_data_; i < records_.size(); ++i)
      has_ratings |= records_[i].width() > layout_.rating;
    if (options_.values == rating_values::ignored ||
        (options_.values == rating_values::optional && !has_ratings))
      layout_.rating = -1;
    const bool are_pairs = !has_ratings && first_data_ < records_.size() && records_[first_data_].width() > 1;
    if ((layout_.rating < 0 || are_pairs) && options_.values == rating_values::required)
      throw text_fault{place, "no column holds the ratings; set the columns option, or the implicit option"};
  }

  const char* read_item_blocks() {
    const char* start = records_[0].start;
    const auto first = std::ranges::find_if_not(records_, is_item_line);
    const bool rated = first == records_.end() || (first->width() > 1 && is_number(first->fields[1]));
    const bool reads =
        options_.values == rating_values::required || (options_.values == rating_values::optional && rated);
    layout_ = {.item = -1, .rating = reads ? 1 : -1, .skips_incomplete = options_.skip_incomplete};
    std::erase_if(records_, [](const sampled_record& row) { return is_item_line(row); });
    return start;
  }

  /// The rows of the matrix are the users.
  const char* read_matrix_market() {
    const std::string banner = lower_case(std::string{text_.substr(0, text_.find('\n'))});
    const auto says = [&](const char* word) { return banner.find(word) != std::string::npos; };
    if (!says("coordinate") || !says("general") || says("complex"))
      throw text_fault{text_.data(),
                       "only a general MatrixMarket matrix of real coordinates can be read as ratings"};
    std::string_view rest = text_;
    while (rest.starts_with('%')) rest.remove_prefix(rest.find('\n') + 1);
    layout_.delimiter = ' ';
    records_ = sample_ratings(rest, ' ');
    if (!records_.empty() && records_[0].width() == 3)
      layout_.records = to_number<index_t>(records_[0].fields[2]).value_or(-1);
    if (layout_.records < 0) throw text_fault{text_.data(), "this MatrixMarket file has no line of sizes"};
    first_data_ = 1;
    take(options_.columns.empty() ? role_places{0, 1, 2} : roles_from_option(options_.columns), text_.data());
    return records_[0].end;
  }

  /// Where tabs line the columns up, the lines differ in their empty fields alone.
  void check_tabs() const {
    const auto filled = [](const sampled_record& row) {
      return row.width() - std::ranges::count(row.fields, "");
    };
    const sampled_record* doubled = nullptr;
    for (std::size_t i = first_data_; i < records_.size(); ++i) {
      const sampled_record& row = records_[i];
      if (filled(row) != filled(records_[first_data_]) || filled(row) < 2) return;
      const bool shifted = names_.empty()
                               ? row.fields[1].empty() || (row.width() > 2 && row.fields[2].empty() &&
                                                           options_.values != rating_values::ignored)
                               : row.width() > std::ssize(names_);
      if (shifted && doubled == nullptr) doubled = &row;
    }
    if (doubled != nullptr && options_.columns.empty())
      throw text_fault{doubled->start, concat("this line has an empty field", doubled_tabs_hint,
                                              ", or else the columns option")};
  }

  /// Some programs start with the numbers of users, items and ratings.
  void check_size_line() const {
    const sampled_record& first = records_[0];
    if (first.width() != 3 || records_.size() < 12 || !is_scale(profile_of(records_, 1, 2))) return;
    const auto size = [&](int column) {
      return static_cast<double>(to_number<index_t>(first.fields[column]).value_or(-1));
    };
    if (size(2) + 1 >= static_cast<double>(records_.size()) &&
        profile_of(records_, 1, 0).are_within(0, size(0)) &&
        profile_of(records_, 1, 1).are_within(0, size(1)))
      throw text_fault{first.start,
                       "this line could be a rating, or give the size of the matrix; set the header option"};
  }

  text_input& input_;
  const rating_options& options_;
  std::string_view text_;
  std::vector<sampled_record> records_;
  std::vector<std::string> names_;  ///< Empty without a header.
  std::size_t first_data_ = 0;
  rating_layout layout_;
};

}  // namespace gpuml::io::detail
