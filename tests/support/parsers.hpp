// Every parser as one function of some bytes, for the fuzzer and for the seeded tests.
#pragma once

#include "../../examples/cli/cf/carry_over.hpp"
#include "../../examples/cli/cf/pending_edits.hpp"

#include <gpuml/cf/model_file.hpp>
#include <gpuml/forest/exchange.hpp>
#include <gpuml/forest/model_file.hpp>
#include <gpuml/io/attribute_file.hpp>
#include <gpuml/io/data_reader.hpp>
#include <gpuml/io/ratings.hpp>
#include <gpuml/svm/model_file.hpp>
#include <gpuml/svm/range_file.hpp>

#ifdef GPUML_HAS_PMML
#include <gpuml/codegen/generate.hpp>
#include <gpuml/pmml/load.hpp>
#include <gpuml/svm/record_reader.hpp>
#endif

#include <fstream>
#include <map>

namespace gpuml::testing {

/// Only the outcome with the usual options counts as acceptance.
template <class Options, class Read>
void read_each_way(std::initializer_list<Options> others, const Options& usual, const Read& read) {
  for (const Options& options : others) {
    try {
      read(options);
    } catch (const error&) {
      continue;
    }
  }
  read(usual);
}

inline void read_table(const std::string& file, bool text_labels) {
  read_each_way<io::read_options>(
      {{.text_labels = text_labels, .threads = 1, .skip_incomplete = true},
       {.label = "2", .columns = {"3"}, .threads = 1, .comments = false, .skip_incomplete = true},
       {.feature_names = {"a"}, .features = 1, .delimiter = ' ', .threads = 1}},
      {.text_labels = text_labels, .threads = 1, .block_bytes = 64},
      [&](const io::read_options& options) { io::data_reader{file, options}.read_all(); });
}

inline void read_rating_file(const std::string& file) {
  read_each_way<io::rating_options>(
      {{.values = io::rating_values::optional, .threads = 1, .skip_incomplete = true},
       {.values = io::rating_values::ignored, .header = true, .threads = 1},
       {.columns = {"rating", "time", "item", "user"}, .threads = 1, .skip_incomplete = true},
       {.values = io::rating_values::optional, .threads = 1, .times = io::rating_values::required}},
      {.threads = 1, .block_bytes = 64},
      [&](const io::rating_options& options) { io::read_ratings(file, options); });
}

/// By the extension of the files that it takes. Paths are from the repository's root.
inline const std::map<std::string, void (*)(const std::string&)>& parsers() {
  using path = const std::string&;
  static const std::map<std::string, void (*)(path)> all{
      {".libsvm", [](path file) { read_table(file, false); }},
      {".csv", [](path file) { read_table(file, true); }},
      {".npy", [](path file) { read_table(file, false); }},
      {".ratings", read_rating_file},
      {".attributes", [](path file) { io::read_attributes(file); }},
      {".model", [](path file) { svm::detail::validate(svm::load_libsvm(file)); }},
      {".range", [](path file) { svm::load_ranges(file); }},
      {".forest", [](path file) { forest::load(file); }},
      {".tl", [](path file) { forest::save_onnx(forest::load_treelite(file), "/dev/null"); }},
      {".table",
       [](path file) {
         const io::table first = io::read_table(file, {.label = "1", .threads = 1, .block_bytes = 64});
         io::read_table(file, {.label = "1", .threads = 1, .schema = first.schema});
       }},
      {".recommender", [](path file) { cf::load(file); }},
#ifdef GPUML_HAS_SERVER
      {".journal",
       [](path file) {
         static const cf::model model = cf::load("tests/formats/v1/shop.recommender");
         const cli::pending_edits pending{cli::journal{file}.read(), 1};
         std::ignore = cli::carry_over{pending.entries, model, false};
       }},
      {".edits",
       [](path file) {
         std::ifstream input{file};
         const std::string body{std::istreambuf_iterator<char>{input}, {}};
         static const cf::model model = cf::load("tests/formats/v1/shop.recommender");
         // A journal's checksums keep a fuzzer from its entries, so they are tried here.
         const std::vector<cli::rating_edits> stored = cli::stored_edits(body, file, 1);
         const cli::carry_over carried{stored, model, true};
         if (carried.rest().size() > 0) cli::stored_text(carried.rest());
         try {
           cli::merge_edits(model,
                            std::array{cli::requested_edits(body, {.implicit = true}), carried.rest()});
         } catch (const cli::http_error& reason) {
           throw invalid_argument{reason.what()};
         }
       }},
#endif
#ifdef GPUML_HAS_PMML
      {".pmml", [](path file) { codegen::generate(pmml::load(file), {.target = codegen::target::cuda}); }},
      {".records",
       [](path file) {
         static const svm::record_model model = pmml::load("tests/fuzz/seeds/fields.pmml");
         for (svm::record_reader reader{file, model, {.threads = 1, .block_bytes = 64}}; reader.next();) {
         }
       }},
#endif
  };
  return all;
}

/// Returns whether the bytes were accepted. Any exception but one of gpuml's own is a fault.
inline bool accepts(const std::string& extension, std::string bytes) {
  // Otherwise nothing would get past the checksum.
  if (bytes.starts_with(io::detail::container_magic) && bytes.size() >= 24) {
    io::detail::checksum sum;
    sum.add(bytes.data(), bytes.size() - 8);
    const std::uint64_t value = sum.value();
    std::memcpy(&bytes[bytes.size() - 8], &value, 8);
  }
  const io::detail::descriptor file{::memfd_create("input", MFD_CLOEXEC)};
  if (::write(file.get(), bytes.data(), bytes.size()) != std::ssize(bytes))
    throw std::runtime_error{"cannot write"};
  try {
    parsers().at(extension)(detail::concat("/proc/self/fd/", file.get()));
    return true;
  } catch (const error&) {
    return false;
  }
}

}  // namespace gpuml::testing
