// The ratings of one batch of users, for when they are not all in the executor's memory.
#pragma once

#include <gpuml/cf/detail/list_transfer.hpp>
#include <gpuml/cf/detail/query/predict.hpp>

namespace gpuml::cf::detail {

struct host_histories {
  const csr_matrix<float>& ratings;
  const float* values;  ///< In the place of the matrix's own.
  const std::vector<double>& biases;

  [[nodiscard]] index_t size_of(int user) const {
    return user >= 0 && user < ratings.rows ? ratings.offsets[user + 1] - ratings.offsets[user] : 0;
  }
  [[nodiscard]] index_t bytes_of(int user) const { return 16 + 8 * size_of(user); }
};

template <class Executor>
class history_batch {
 public:
  history_batch(const Executor& executor, const host_histories& all, const int* users, index_t count) {
    std::vector<index_t> offsets{0};
    std::vector<double> biases;
    for (index_t i = 0; i < count; ++i) {
      offsets.push_back(offsets.back() + all.size_of(users[i]));
      biases.push_back(all.size_of(users[i]) > 0 ? all.biases[users[i]] : 0);
    }
    const auto lay_out = [&](arena& space) {
      return std::tuple{space.take<index_t>(count + 1), space.take<double>(count),
                        space.take<int>(offsets.back()), space.take<float>(offsets.back())};
    };
    memory_ = {executor, measured(lay_out)};
    arena space{memory_.data()};
    const auto [resident_offsets, resident_biases, items, ratings] = lay_out(space);
    pipeline<Executor> bus{executor};
    upload_array(executor, bus, resident_offsets, offsets.data(), count + 1);
    upload_array(executor, bus, resident_biases, biases.data(), count);
    upload_runs(executor, bus, items, offsets,
                [&](index_t i) { return all.ratings.indices.data() + all.ratings.offsets[users[i]]; });
    upload_runs(executor, bus, ratings, offsets,
                [&](index_t i) { return all.values + all.ratings.offsets[users[i]]; });
    table_ = {resident_offsets, items, ratings, resident_biases, count, true};
  }

  [[nodiscard]] const history_table& table() const { return table_; }

 private:
  buffer<std::byte> memory_;
  history_table table_;
};

}  // namespace gpuml::cf::detail
