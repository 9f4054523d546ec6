// gpuml cf-predict, cf-recommend and cf-similar.
#include "../commands.hpp"
#include "attribute_flags.hpp"
#include "options.hpp"
#include "work.hpp"

#include <gpuml/cf.cuh>

namespace gpuml::cli {
namespace {

using value = const option_value&;

/// What cf-recommend and cf-similar share: whose lists are wanted, and what may be in them.
class list_flags {
 public:
  list_flags(arguments& args, const std::string& subject) : attributes(args), subject_(subject) {
    args.option("--top N", "the length of a list (default 10)", [this](value v) {
      top_ = v.number<int>();
      if (top_ < 1) v.refuse("a positive integer");
    });
    args.option(concat("--", subject, " ID"), "whose list to write; may be repeated (default: all)",
                [this](value v) { ids.push_back(v.text()); });
    args.option("--allow FILE", "list only these items, one a line", [this](value v) { allow_ = v.text(); });
    args.option("--deny FILE", "never list these items", [this](value v) { deny_ = v.text(); });
    args.option("--where CONDITION",
                "on the attributes, such as genres=Comedy or 'price<20'; may be repeated",
                [this](value v) { where_.push_back(v.text()); });
  }

  [[nodiscard]] cf::list_options options(const cf::model& model) const {
    require(where_.empty() || attributes.are_given(), "--where needs --attributes");
    cf::list_options chosen{.top = top_, .where = where_};
    if (!allow_.empty()) chosen.allow = read_known_ids(allow_, model.items());
    if (!deny_.empty()) chosen.deny = read_known_ids(deny_, model.items());
    return chosen;
  }

  /// Those of `ids`, or if there are none of the whole table.
  [[nodiscard]] std::vector<int> numbers(const io::id_table& known, const char* otherwise) const {
    std::vector<int> found(ids.empty() ? known.size() : 0);
    std::iota(found.begin(), found.end(), 0);
    for (const std::string& id : ids) {
      found.push_back(known.find(id));
      if (found.back() < 0) warn(subject_, " ", in_quotes(id), " is not in the model, and so ", otherwise);
    }
    return found;
  }

  attribute_flags attributes;
  std::vector<std::string> ids;

 private:
  std::string subject_;
  int top_ = 10;
  std::string allow_;
  std::string deny_;
  std::vector<std::string> where_;
};

/// Calls `find(first, count)` for batches of the lists, so that they are never all in memory, and writes each
/// entry as `owner(text, list)`, its rank, item and score, and `more(text, lists, list in the batch, rank)`.
template <class Find, class Owner, class More>
void write_lists(int threads, io::output_file& output, const cf::model& model, const id_writer& write_id,
                 index_t count, int top, const Find& find, const Owner& owner, const More& more) {
  progress_line line{"listing", false};
  const index_t step = 1 + (1 << 21) / std::min(top, model.items().size());
  for (index_t first = 0; first < count; first += step) {
    const auto lists = find(first, std::min(step, count - first));
    write_lines(threads, output, lists.size(), [&](std::string& text, index_t list) {
      for (index_t rank = 0; const cf::scored_item& entry : lists[list]) {
        owner(text, first + list);
        append(text, ',', rank + 1, ',');
        write_id(text, model.items()[entry.item]);
        append(text, ',', entry.score);
        more(text, lists, list, rank++);
        text += '\n';
      }
    });
    line.show({first + lists.size(), count});
  }
  output.commit();
}

std::vector<int> slice(const std::vector<int>& all, index_t first, index_t count) {
  return {all.begin() + first, all.begin() + first + count};
}

csr_matrix<float> rows_of(const csr_matrix<float>& all, const std::vector<int>& rows) {
  csr_matrix<float> chosen;
  for (const int row : rows) {
    for (index_t i = row < 0 ? 0 : all.offsets[row]; row >= 0 && i < all.offsets[row + 1]; ++i)
      chosen.push(all.indices[i], all.values[i]);
    chosen.end_row();
  }
  return chosen;
}

}  // namespace

void cf_predict(arguments& args) {
  const id_writer write_id{args};
  const rating_files input{args};
  const std::vector<std::string> files = args.parse("PAIRS MODEL OUTPUT");
  const cf::model model = read_recommender(files[1]);
  io::output_file output{output_path(files[2])};
  const io::rating_list asked = input.read(files[0], {io::rating_values::ignored});
  const std::vector<cf::pair> pairs = model.pairs(asked);
  std::vector<float> ratings(pairs.size());
  std::vector<cf::prediction_status> status(pairs.size());
  input.device.run(operations_a_pair * static_cast<double>(pairs.size()), [&](const auto& exec) {
    progress_line line{"predicting", false};
    cf::recommender{exec, model}.predict(pairs, {ratings, status}, line.callback());
  });
  const int threads = input.device.threads();
  output.write("user,item,prediction,status\n");
  write_lines(threads, output, std::ssize(pairs), [&](std::string& text, index_t i) {
    write_id(text, asked.users[asked.ratings[i].user]);
    write_id(text += ',', asked.items[asked.ratings[i].item]);
    append(text, ',', ratings[i], ',', name_of(status[i]), '\n');
  });
  output.commit();
}

void cf_recommend(arguments& args) {
  const list_flags flags{args, "user"};
  std::string history_path;
  int reasons = 0;
  args.option("--history RATINGS", "recommend to this file's users, from its ratings alone",
              [&](value v) { history_path = v.text(); });
  args.option("--reasons N", "add columns for the rated items that count most", [&](value v) {
    reasons = v.number<int>();
    if (reasons < 0 || reasons > 1000) v.refuse("an integer from 0 to 1000");
  });
  const id_writer write_id{args};
  const rating_files input{args};
  const std::vector<std::string> files = args.parse("MODEL OUTPUT");
  const cf::model model = read_recommender(files[0]);
  cf::list_options options = flags.options(model);
  options.reasons = reasons;
  const io::rating_list given = history_path.empty()
                                    ? io::rating_list{}
                                    : input.read(history_path, {needs_of(model.settings()).values,
                                                                optional_if(model.settings().half_life > 0)});
  const csr_matrix<float> histories = model.histories(given);
  const io::id_table& known = history_path.empty() ? model.users() : given.users;
  const std::vector<int> users =
      flags.numbers(known, model.settings().half_life > 0 ? "gets the recently popular items"
                                                          : "gets the most rated items");

  io::output_file output{output_path(files[1])};
  std::string header = "user,rank,item,score";
  for (int i = 1; i <= reasons; ++i) append(header, ",reason", i);
  output.write(header + '\n');
  const int threads = input.device.threads();
  input.device.run(operations_a_list(model) * static_cast<double>(users.size()), [&](const auto& exec) {
    const cf::recommender engine{exec, model, flags.attributes.read(model, input.decimal_mark())};
    const auto find = [&](index_t first, index_t count) {
      const std::vector<int> batch = slice(users, first, count);
      return history_path.empty() ? engine.recommend(batch, options)
                                  : engine.recommend_from(rows_of(histories, batch), options);
    };
    const auto owner = [&](std::string& text, index_t list) {
      write_id(text, flags.ids.empty() ? known[users[list]] : flags.ids[list]);
    };
    write_lists(threads, output, model, write_id, std::ssize(users), options.top, find, owner,
                [&](std::string& text, const cf::recommendations& lists, index_t list, index_t rank) {
                  for (const cf::scored_item& reason : lists.reasons(list, rank))
                    write_id(text += ',', model.items()[reason.item]);
                  text.append(reasons - lists.reasons(list, rank).size(), ',');
                });
  });
}

void cf_similar(arguments& args) {
  const list_flags flags{args, "item"};
  const id_writer write_id{args};
  char decimal_mark = 0;
  add_decimal_mark(args, decimal_mark);
  const device_options device{args};
  const std::vector<std::string> files = args.parse("MODEL OUTPUT");
  const cf::model model = read_recommender(files[0]);
  const cf::list_options options = flags.options(model);
  const std::vector<int> items = flags.numbers(model.items(), "has no neighbours");
  io::output_file output{output_path(files[1])};
  output.write("item,rank,neighbour,similarity\n");
  const int threads = device.threads();
  device.run(0, [&](const auto& exec) {
    const cf::recommender engine{exec, model, flags.attributes.read(model, decimal_mark)};
    write_lists(
        threads, output, model, write_id, std::ssize(items), options.top,
        [&](index_t first, index_t count) { return engine.similar(slice(items, first, count), options); },
        [&](std::string& text, index_t list) { write_id(text, model.items()[items[list]]); },
        [](const auto&... /*nothing more*/) {});
  });
}

}  // namespace gpuml::cli
