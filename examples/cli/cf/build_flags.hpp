// The options that say how a recommender is built.
#pragma once

#include "../common/arguments.hpp"

#include <gpuml/cf/settings.hpp>
#include <gpuml/cf/similarity.hpp>

#include <array>
#include <set>

namespace gpuml::cli {

/// A flag overrides the preset, whichever comes first.
class build_flags {
  using value = const option_value&;

 public:
  explicit build_flags(arguments& args) {
    args.option(
        "--similarity NAME", "cosine (default), corated-cosine, adjusted-cosine, pearson, jaccard or bm25",
        [this](value v) {
          similarity.kind = static_cast<cf::similarity_kind>(
              v.choice({"cosine", "corated-cosine", "adjusted-cosine", "pearson", "jaccard", "bm25"}));
        });
    args.option("--preset NAME", "default; learned, the best for lists; or classic, a plain weighted average",
                [this](value v) {
                  preset_ = std::array{cf::settings{}, cf::settings::learned(),
                                       cf::settings::classic()}[v.choice({"default", "learned", "classic"})];
                });
    add_number(args, "--half-life DAYS", "start from what is popular lately; the ratings need times",
               &cf::settings::half_life);
    args.option("--repeats", "with a half-life, recommend a user's own items too",
                [this](value) { set(&cf::settings::repeats, true); });
    args.option("--implicit", "repeats add up, and a file without ratings counts 1 a line",
                [this](value) { set(&cf::settings::implicit, true); });
    add_number(args, "--list-size N", "neighbours kept for each item (default 75, learned 128; 0 keeps all)",
               &cf::settings::list_size);
    add_number(args, "--shrink X", "multiply a similarity by n / (n + X) (default 5)", &cf::settings::shrink);
    add_number(args, "--min-support N", "the fewest shared users (default 1)", &cf::settings::min_support, 1);
    add_number(args, "--neighbours N", "rated neighbours in a prediction (default 30; 0 uses all)",
               &cf::settings::neighbours);
    add_number(args, "--damping X", "added to a prediction's similarities (default 0.5)",
               &cf::settings::damping);
    add_number(args, "--bias-damping X", "added to a bias's count (default 5)", &cf::settings::bias_damping);
    args.option("--centring C", "biases (default), item-mean or none", [this](value v) {
      set(&cf::settings::centring, static_cast<cf::centring>(v.choice({"none", "item-mean", "biases"})));
    });
    args.option("--ranking R", "sum (default), prediction or learned", [this](value v) {
      set(&cf::settings::ranking, static_cast<cf::ranking>(v.choice({"sum", "prediction", "learned"})));
    });
    args.option("--bm25 K1 B", "BM25's parameters (default 1.2 0.75)",
                [this](value v) { similarity.parameters = {v.number<double>(0), v.number<double>(1)}; });
  }

  [[nodiscard]] cf::settings settings() const {
    cf::settings chosen = preset_;
    for (const auto& change : changes_) change(chosen);
    return chosen;
  }

  /// For an option that takes a number.
  [[nodiscard]] bool has(const std::string& option) const { return given_.contains(option); }

  cf::any_similarity similarity;

 private:
  template <class T>
  void set(T cf::settings::* member, T given) {
    changes_.emplace_back([=](cf::settings& chosen) { chosen.*member = given; });
  }

  template <class T>
  void add_number(arguments& args, const char* form, const char* help, T cf::settings::* member,
                  T least = 0) {
    // The build checks these too, but only once the ratings have been read.
    const T most = static_cast<T>(std::is_integral_v<T> ? std::numeric_limits<int>::max() : 1e12);
    args.option(form, help, [=, this](value v) {
      set(member, v.number_within(least, most));
      given_.insert(v.option);
    });
  }

  cf::settings preset_;
  std::set<std::string> given_;
  std::vector<std::function<void(cf::settings&)>> changes_;
};

}  // namespace gpuml::cli
