// gpuml cf-split, cf-evaluate and cf-search.
#include "../commands.hpp"
#include "build_flags.hpp"
#include "options.hpp"
#include "work.hpp"

#include <gpuml/cf.cuh>

namespace gpuml::cli {
namespace {

using value = const option_value&;

class split_flags {
 public:
  explicit split_flags(arguments& args) {
    args.option("--test-share X", "of each user's items, or by time of all ratings (default 0.2)",
                [this](value v) { share_ = v.number<double>(); });
    args.option("--seed N", "(default 1)", [this](value v) { seed_ = v.number<std::uint64_t>(); });
    args.option("--by-time", "hold out the latest ratings, which is the honest test",
                [this](value) { by_time = true; });
  }

  [[nodiscard]] cf::rating_split split(const io::rating_list& all) const {
    return by_time ? cf::split_by_time(all, share_) : cf::split(all, share_, seed_);
  }

  bool by_time = false;

 private:
  double share_ = 0.2;
  std::uint64_t seed_ = 1;
};

void add_evaluation_options(arguments& args, cf::evaluation_options& options) {
  args.option("--top N", "the length of the lists (default 10)",
              [&](value v) { options.top = v.number<int>(); });
  args.option("--relevant X", "the least relevant rating (default 4; implicit: above 0)",
              [&](value v) { options.relevant = v.number<double>(); });
  args.option("--known-users", "judge only the lists of users that the model has",
              [&](value) { options.known_users_only = true; });
}

void warn_unless_ranked(const cf::evaluation& scores) {
  if (scores.ranked_users == 0) warn("no test rating is high enough to be relevant; --relevant sets the bar");
}

template <class T>
void add_values(arguments& args, const char* form, const char* help, std::vector<T>& values) {
  args.option(form, help, [&values](value v) {
    values.clear();
    for (const std::string& word : v.list()) values.push_back(option_value{v.option, {word}}.number<T>());
  });
}

template <class Scores>
void print_scores(const std::string& name, const Scores& scores) {
  print(name, ',', brief(scores.ndcg), ',', brief(scores.precision), ',', brief(scores.recall), ',',
        brief(scores.catalogue_coverage), '\n');
}

}  // namespace

void cf_split(arguments& args) {
  const split_flags flags{args};
  bool keeps_times = false;
  args.option("--times", "keep the ratings' times, as --by-time does", [&](value) { keeps_times = true; });
  const id_writer write_id{args};
  const rating_files input{args};
  const std::vector<std::string> files = args.parse("RATINGS TRAIN TEST");
  keeps_times |= flags.by_time;
  const cf::rating_split parts =
      flags.split(input.read(files[0], {io::rating_values::optional, required_if(keeps_times)}));
  const int threads = input.device.threads();
  io::output_file train{output_path(files[1])};
  io::output_file test{output_path(files[2])};
  const auto write = [&](const io::rating_list& list, io::output_file& output) {
    output.write(keeps_times ? "user,item,rating,time\n" : "user,item,rating\n");
    write_lines(threads, output, std::ssize(list.ratings), [&](std::string& text, index_t i) {
      write_id(text, list.users[list.ratings[i].user]);
      write_id(text += ',', list.items[list.ratings[i].item]);
      append(text, ',', list.ratings[i].value);
      if (keeps_times) append(text, ',', rounded{list.times[i], 16});
      text += '\n';
    });
  };
  write(parts.train, train);
  write(parts.test, test);
  train.commit();
  test.commit();
}

void cf_evaluate(arguments& args) {
  cf::evaluation_options options;
  add_evaluation_options(args, options);
  const rating_files input{args};
  const std::vector<std::string> files = args.parse("TEST_RATINGS MODEL");
  const cf::model model = read_recommender(files[1]);
  const io::rating_list test =
      input.read(files[0], {needs_of(model.settings()).values, optional_if(model.settings().half_life > 0)});
  cf::evaluation scores;
  input.device.run(operations_a_list(model) * test.users.size() +
                       operations_a_pair * static_cast<double>(test.ratings.size()),
                   [&](const auto& exec) {
                     progress_line line{"ranking", false};
                     options.progress = line.callback();
                     scores = cf::evaluate(cf::recommender{exec, model}, test, options);
                   });
  warn_unless_ranked(scores);
  print("rmse ", brief(scores.rmse), "\nmae ", brief(scores.mae), "\ncoverage ", brief(scores.coverage),
        "\nprecision@", options.top, ' ', brief(scores.precision), "\nrecall@", options.top, ' ',
        brief(scores.recall), "\nndcg@", options.top, ' ', brief(scores.ndcg), "\nranked_users ",
        scores.ranked_users, "\ncatalogue_coverage ", brief(scores.catalogue_coverage), '\n');
  for (const cf::baseline& each : scores.baselines) print(each.name, "_ndcg ", brief(each.ndcg), '\n');
}

void cf_search(arguments& args) {
  cf::grid_axes grid;
  add_values(args, "--list-sizes A,B,...", "(default 25,75,200; learned 64,128)", grid.list_sizes);
  add_values(args, "--shrinks A,B,...", "(default 0,5,25)", grid.shrinks);
  add_values(args, "--half-lives A,B,...", "in days (default 0, or with --by-time 0,3,14,60,365)",
             grid.half_lives);
  const split_flags splitting{args};
  cf::evaluation_options options;
  add_evaluation_options(args, options);
  const build_flags flags{args};
  const rating_files input{args};
  const std::string path = args.parse("RATINGS")[0];
  const cf::settings base = flags.settings();
  if (grid.list_sizes.empty() && !flags.has("--list-size"))
    grid.list_sizes = base.ranking == cf::ranking::learned ? std::vector{64, 128} : std::vector{25, 75, 200};
  if (grid.shrinks.empty() && !flags.has("--shrink")) grid.shrinks = {0, 5, 25};
  if (grid.half_lives.empty() && !flags.has("--half-life") && splitting.by_time &&
      base.ranking != cf::ranking::prediction)
    grid.half_lives = {0, 3, 14, 60, 365};
  const bool needs_times = splitting.by_time || base.half_life > 0 ||
                           std::ranges::any_of(grid.half_lives, [](double days) { return days > 0; });
  const cf::rating_split parts =
      splitting.split(input.read(path, {needs_of(base).values, required_if(needs_times)}));
  cf::grid_result found;
  input.device.run(
      10 * operations(static_cast<double>(parts.train.ratings.size()), parts.train.users.size() + 1),
      [&](const auto& exec) {
        progress_line line{"searching", false};
        options.progress = line.callback();
        found = cf::grid_search(exec, parts, grid, flags.similarity, base, options);
      });
  std::ranges::stable_sort(found.points, std::greater{},
                           [](const cf::scored_settings& each) { return each.scores.ndcg; });
  warn_unless_ranked(found.points[0].scores);
  print("lists,ndcg@", options.top, ",precision@", options.top, ",recall@", options.top,
        ",catalogue_coverage\n");
  for (const auto& [chosen, scores] : found.points) {
    print_scores(concat("--list-size ", chosen.list_size, " --shrink ", chosen.shrink,
                        chosen.half_life > 0 ? concat(" --half-life ", chosen.half_life) : "",
                        chosen.repeats ? " --repeats" : ""),
                 scores);
  }
  for (const cf::baseline& each : found.baselines) print_scores(each.name, each);
}

}  // namespace gpuml::cli
