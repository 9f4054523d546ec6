// The service over loopback: at rest, and while ratings are posted to it.
#ifdef GPUML_HAS_SERVER
#include "../../examples/cli/serve/json_output.hpp"
#include "rating_lists.hpp"
#include "support/http.hpp"

namespace gpuml::bench::recommending::serving {
namespace {

using clock = std::chrono::steady_clock;

double milliseconds_since(clock::time_point start) {
  return std::chrono::duration<double, std::milli>(clock::now() - start).count();
}

double percentile(std::vector<double> values, int percent) {
  std::ranges::sort(values);
  return values.at(values.size() * percent / 100);
}

/// Each connection asks for one user's list after another, and every reply must be the library's.
void serve(benchmark::State& state) {
  constexpr int connections = 64;
  constexpr int requests_each = 2000;
  const gpu exec = make_gpu();
  const cf::model model = cf::build(exec, netflix_list());
  const cf::recommendations lists = cf::recommender{exec, model}.recommend_all();
  const std::string path = testing::build_folder() / "netflix.model";
  cf::save(model, path);
  const testing::server_process server{"--device gpu " + testing::shell_word(path)};
  std::filesystem::remove(path);

  std::vector<double> waits(connections * requests_each);
  const auto ask = [&](index_t connection) {
    testing::http_client client{server};
    for (index_t i = connection; i < std::ssize(waits); i += connections) {
      const auto user =
          static_cast<int>(detail::scale_below(detail::random_bits(7, i), model.users().size()));
      std::string expected =
          detail::concat(R"({"user":")", model.users()[user], R"(","known":true,"items":[)");
      for (const cf::scored_item& entry : lists[user])
        detail::append(expected, R"({"item":")", model.items()[entry.item], R"(","score":)", entry.score,
                       "},");
      expected.back() = ']';
      const auto start = clock::now();
      const testing::http_response reply =
          client.ask(detail::concat("GET /v1/recommend?top=10&user=", model.users()[user]));
      waits[i] = milliseconds_since(start);
      // Now and then a float has two spellings that are equally short.
      expect(reply.body == expected + "}\n" ||
                 cli::json_output::parse(reply.body) == cli::json_output::parse(expected + '}'),
             "the reply for user ", user, " is ", reply.body);
    }
  };
  const auto start = clock::now();
  time_median(state, 1, [&] { detail::thread_pool{connections}.run(connections, ask); });
  state.counters["per_second"] =
      static_cast<double>(waits.size()) / std::chrono::duration<double>(clock::now() - start).count();
  state.counters["p50_ms"] = percentile(waits, 50);
  state.counters["p99_ms"] = percentile(waits, 99);
}

/// Some connections post 1,000 purchases a second, and the rest ask for lists. One buys the first item of its
/// user's list, and times how long that takes to leave it.
class busy_shop {
 public:
  static constexpr int writers = 8;
  static constexpr int readers = 16;

  explicit busy_shop(const std::string& path) : server_("--device gpu " + testing::shell_word(path)) {}

  void run(benchmark::State& state) {
    // The first update also loads its kernels and maps its memory.
    testing::http_client first{server_};
    state.counters["first_fresh_ms"] = delay_for(first, "999999");
    start_ = clock::now();
    time_median(state, 1, [&] {
      detail::thread_pool{1 + writers + readers}.run(1 + writers + readers, [&](index_t i) {
        testing::http_client client{server_};
        i == 0 ? probe(client) : (i <= writers ? write(client, i) : read(client, i - writers - 1));
      });
    });
    std::vector<double> waits;
    for (const std::vector<double>& each : waits_) waits.insert(waits.end(), each.begin(), each.end());
    state.counters["lists_per_second"] = static_cast<double>(waits.size()) / (duration_ms / 1000);
    state.counters["posts_per_second"] = posted_ / (duration_ms / 1000);
    state.counters["p99_ms"] = percentile(waits, 99);
    state.counters["fresh_p50_ms"] = percentile(delays_, 50);
    state.counters["fresh_most_ms"] = std::ranges::max(delays_);
  }

 private:
  static constexpr double duration_ms = 3000;

  [[nodiscard]] bool is_open() const { return milliseconds_since(start_) < duration_ms; }

  static std::string list_for(testing::http_client& client, const std::string& user) {
    const testing::http_response reply = client.ask("GET /v1/recommend?user=" + user);
    expect(reply.status == 200, reply.body);
    return reply.body;
  }

  void post(testing::http_client& client, const std::string& user, const std::string& item) {
    const std::string body =
        detail::concat(R"({"ratings":[{"user":")", user, R"(","item":")", item, R"("}]})");
    expect(client.ask("POST /v1/ratings", body).status == 200, "a rating was refused");
    ++posted_;
  }

  void write(testing::http_client& client, index_t number) {
    for (; is_open(); number += writers) {
      std::this_thread::sleep_until(start_ + std::chrono::milliseconds{number});
      const auto [user, item] = later_purchase(number);
      post(client, user, item);
    }
  }

  void read(testing::http_client& client, index_t reader) {
    for (index_t number = -1 - reader; is_open(); number -= readers) {
      const auto asked = clock::now();
      list_for(client, later_purchase(number).first);
      waits_[reader].push_back(milliseconds_since(asked));
    }
  }

  /// From buying the user's best item until it has left their list.
  double delay_for(testing::http_client& client, const std::string& user) {
    const std::string item = cli::json_output::parse(list_for(client, user))["items"][0]["item"];
    const auto bought = clock::now();
    post(client, user, item);
    while (list_for(client, user).find(R"("item":")" + item + '"') != std::string::npos)
      expect(milliseconds_since(bought) < 10'000, "a purchase never showed");
    return milliseconds_since(bought);
  }

  void probe(testing::http_client& client) {
    for (int number = 0; is_open(); ++number) delays_.push_back(delay_for(client, detail::concat(number)));
  }

  testing::server_process server_;
  clock::time_point start_ = clock::now();
  std::atomic<int> posted_ = 0;
  std::array<std::vector<double>, readers> waits_;
  std::vector<double> delays_;
};

void serve_live(benchmark::State& state) {
  const std::string path = testing::build_folder() / "purchases.model";
  cf::save(purchases_model(make_gpu()), path);
  std::filesystem::remove(path + ".journal");
  busy_shop{path}.run(state);
  for (const char* suffix : {"", ".journal"}) std::filesystem::remove(path + suffix);
}

const workload workloads[] = {{"cf/serve", serve}, {"cf/serve-live", serve_live}};

}  // namespace
}  // namespace gpuml::bench::recommending::serving
#endif
