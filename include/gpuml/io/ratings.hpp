// Reads ratings in the layouts that docs/files.md lists.
#pragma once

#include <gpuml/io/detail/rating_piece.hpp>

#include <dirent.h>

namespace gpuml::io {
namespace detail {

inline void append_ratings(thread_pool& threads, const std::string& path, const rating_options& options,
                           rating_list& list) {
  text_input input{path, options.block_bytes};
  const rating_layout layout = rating_sniffer{input, options}.sniff();
  std::vector<rating_piece> pieces;
  const bool is_first_file = list.ratings.empty();
  for (int item = -1; !input.lines().empty();) {
    std::vector<std::string_view> texts = split_records(input.lines(), layout.delimiter);
    if (texts.empty() && input.read_more()) continue;
    if (texts.empty()) texts = {input.lines()};
    parse_pieces(threads, input, texts, pieces,
                 [&](rating_piece& piece, std::string_view text, index_t lines) {
                   piece.parse(layout, list, text, lines);
                 });
    for (const rating_piece& piece : pieces) piece.append_to(list, item);
    if (is_first_file) reserve_for_file(list.ratings, input);
  }
}

/// The path itself, or for a folder its files in order of name.
inline std::vector<std::string> files_at(const std::string& path) {
  const std::unique_ptr<DIR, int (*)(DIR*)> folder{::opendir(path.c_str()), ::closedir};
  if (!folder) return {path};
  std::vector<std::string> files;
  while (const dirent* entry = ::readdir(folder.get())) {
    if (entry->d_name[0] != '.') files.push_back(concat(path, '/', std::string{entry->d_name}));
  }
  std::ranges::sort(files);
  return files;
}

}  // namespace detail

/// `path` is a file, a pipe, or a folder of such files. Ids come back exactly as they were written.
inline rating_list read_ratings(const std::string& path, const rating_options& options = {}) {
  detail::thread_pool threads{options.threads};
  rating_list list;
  for (const std::string& file : detail::files_at(path)) detail::append_ratings(threads, file, options, list);
  return list;
}

}  // namespace gpuml::io
