// gpuml cf-serve: its options, and its executor.
#include "../commands.hpp"

#ifdef GPUML_HAS_SERVER
#include "../serve/service.hpp"
#include "attribute_flags.hpp"
#include "writer.hpp"

#include <fstream>

namespace gpuml::cli {
namespace {

std::string checked_token(std::string_view text, const std::string& source) {
  constexpr std::string_view blanks = " \t\r";
  text.remove_prefix(std::min(text.find_first_not_of(blanks), text.size()));
  const std::string token{text.substr(0, text.find_last_not_of(blanks) + 1)};
  require(
      !token.empty() && std::ranges::all_of(token, [](char c) { return c > ' ' && c <= '~' && c != '%'; }),
      source, " must hold a token of printable ASCII characters, without blanks or '%'");
  return token;
}

std::string read_token(const std::string& path) {
  std::ifstream input{path};
  if (!input) throw_errno("open", path);
  std::string line;
  std::getline(input, line);
  // A token is ASCII, so in UTF-16 it only gains zeros and a byte order mark.
  std::erase(line, '\0');
  for (const std::string_view mark : {"\xef\xbb\xbf", "\xff\xfe", "\xfe\xff"}) {
    if (line.starts_with(mark)) line.erase(0, mark.size());
  }
  return checked_token(line, path);
}

template <class Executor>
served_engine served(const cf::recommender<Executor>& engine, const cf::batcher_options& batching) {
  return {cf::batcher{engine, batching}, engine.drift(),
          [engine, batching](const cf::changes& changed, const cf::update_options& options) {
            return served(cf::update(engine, changed, options), batching);
          }};
}

}  // namespace

void cf_serve(arguments& args) {
  using given = const option_value&;
  hold_signals();
  service_options options;
  bool is_open = false;
  args.option("--host ADDRESS", "(default 127.0.0.1)", [&](given v) { options.host = v.text(); });
  args.option("--port N", "(default 8080; 0 takes a free one)",
              [&](given v) { options.port = v.number_within(0, 65535); });
  args.option("--token-file FILE", "the bearer token (default: the variable GPUML_TOKEN)",
              [&](given v) { options.token = read_token(v.text()); });
  args.option("--allow-no-token", "listen beyond loopback without a token", [&](given) { is_open = true; });
  args.option("--fold", "first move the journal's ratings into MODEL", [&](given) { options.folds = true; });
  args.option("--fold-at SIZE",
              "and again whenever the journal is so large, or never (default: by MODEL's size)",
              [&](given v) {
                options.fold_bytes = v.text() == "never" ? std::numeric_limits<index_t>::max()
                                                         : static_cast<index_t>(parse_bytes(v));
              });
  args.option("--max-drift X",
              "the share of ratings that may change before weights are learned again (default 0.01)",
              [&](given v) { options.max_drift = v.number_within(0., 1.); });
  const attribute_flags attributes{args};
  char decimal_mark = 0;
  add_decimal_mark(args, decimal_mark);
  add_prefer_option(args, options.preferred);
  args.option("--max-body SIZE", "(default 1M)",
              [&](given v) { options.limits.body_bytes = parse_bytes(v); });
  args.option("--max-connections N", "(default 1024)",
              [&](given v) { options.limits.connections = v.number_within(1, 100'000); });
  args.option("--max-pending N", "queries that may wait for the device (default 65536)",
              [&](given v) { options.batching.max_pending = v.number_within(1, 1'000'000'000); });
  args.option("--timeout SECONDS", "for an idle connection, a request or a reply (default 15)", [&](given v) {
    options.limits.timeout = std::chrono::milliseconds{std::lround(1000 * v.number_within(0.01, 86400.))};
  });
  const device_options device{args};
  options.model_path = args.parse("MODEL")[0];
  if (const char* text = std::getenv("GPUML_TOKEN"); text != nullptr && options.token.empty())
    options.token = checked_token(text, "GPUML_TOKEN");
  require(!options.token.empty() || is_open || is_loopback(options.host), "to listen on ", options.host,
          ", give a token with --token-file or GPUML_TOKEN, or else --allow-no-token");

  model_store store{options.model_path, options.preferred};
  device.run(std::numeric_limits<double>::max(), [&](const auto& exec) {
    run_service(options, std::move(store),
                {[&](const cf::model& built, const cf::batcher_options& batching) {
                   return served(cf::recommender{exec, built, attributes.read(built, decimal_mark)},
                                 batching);
                 },
                 [&](const cf::model& old, const cf::changes& changed, const cf::build_options& building) {
                   return cf::update(exec, old, changed, building);
                 }});
  });
}

}  // namespace gpuml::cli
#else
void gpuml::cli::cf_serve(arguments& /*args*/) {
  throw invalid_argument{"this gpuml was built without cpp-httplib and nlohmann-json, which cf-serve needs"};
}
#endif
