// Holds out some ratings, to judge a model by.
#pragma once

#include <gpuml/cf/detail/build/rating_table.hpp>
#include <gpuml/core/detail/random.hpp>

namespace gpuml::cf {

/// What `split` and `split_by_time` return.
struct rating_split {
  io::rating_list train;  ///< The ratings to build from.
  io::rating_list test;   ///< Those that are held out. Both keep any times.
};

namespace detail {

inline std::uint64_t key_of(std::uint64_t seed, std::string_view id) {
  for (const char c : id) seed = random_bits(seed, static_cast<unsigned char>(c));
  return seed;
}

inline void check_split(const io::rating_list& all, double test_share) {
  require(test_share >= 0 && test_share <= 1, "test_share must be from 0 to 1, but is ", test_share);
  require(all.times.empty() || all.times.size() == all.ratings.size(), "there are ", all.times.size(),
          " times for ", all.ratings.size(), " ratings");
  for (const io::rating& each : all.ratings) check_rating(all, each);
}

template <class IsHeldOut>
rating_split divided(const io::rating_list& all, const IsHeldOut& is_held_out) {
  rating_split parts;
  for (std::size_t i = 0; i < all.ratings.size(); ++i) {
    const io::rating& each = all.ratings[i];
    io::rating_list& part = is_held_out(i) ? parts.test : parts.train;
    part.add(all.users[each.user], all.items[each.item], each.value);
    if (!all.times.empty()) part.times.push_back(all.times[i]);
  }
  return parts;
}

}  // namespace detail

/// Holds out `test_share` of each user's items, rounded down. The choice depends on the seed and the ids, and
/// not on their order. Repeats of a pair stay together.
inline rating_split split(const io::rating_list& all, double test_share = 0.2, std::uint64_t seed = 1) {
  detail::check_split(all, test_share);
  const auto key_of = [&](const io::rating& each) {
    return detail::key_of(detail::random_bits(detail::key_of(seed, all.users[each.user]), 256),
                          all.items[each.item]);
  };
  std::vector<std::vector<std::uint64_t>> keys(all.users.size());
  for (const io::rating& each : all.ratings) keys[each.user].push_back(key_of(each));
  for (std::vector<std::uint64_t>& mine : keys) {
    std::ranges::sort(mine);
    const auto distinct = static_cast<double>(std::unique(mine.begin(), mine.end()) - mine.begin());
    mine.resize(static_cast<std::size_t>(distinct * test_share + 1e-9));
  }
  return detail::divided(all, [&](std::size_t i) {
    const io::rating& each = all.ratings[i];
    return !keys[each.user].empty() && key_of(each) <= keys[each.user].back();
  });
}

/// Holds out the latest `test_share` of all the ratings, rounded down, and any more that are as late as
/// those. A random split flatters a model, which in use must foresee what comes next.
inline rating_split split_by_time(const io::rating_list& all, double test_share = 0.2) {
  detail::check_split(all, test_share);
  detail::require(
      all.times.size() == all.ratings.size() && std::ranges::all_of(all.times, io::detail::is_time),
      "a split by time needs a time for each rating");
  std::vector<double> times = all.times;
  const auto first_held =
      times.end() - static_cast<index_t>(static_cast<double>(times.size()) * test_share + 1e-9);
  std::ranges::nth_element(times, first_held);
  return detail::divided(
      all, [&](std::size_t i) { return first_held != times.end() && all.times[i] >= *first_held; });
}

}  // namespace gpuml::cf
