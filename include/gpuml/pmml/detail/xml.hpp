// An XML file whose elements go by their local names, and can report a fault at their own line.
#pragma once

#include <gpuml/io/detail/columns.hpp>
#include <gpuml/io/detail/pieces.hpp>
#include <gpuml/io/detail/utf8_converter.hpp>

#include <pugixml.hpp>

#include <initializer_list>

namespace gpuml::pmml::detail {

using namespace gpuml::io::detail;

inline constexpr index_t max_file_bytes = 1_GiB;
inline constexpr index_t max_tags = index_t{1} << 24;

struct xml_text {
  std::string path;
  std::string text;  ///< UTF-8.

  [[noreturn]] void fail(index_t offset, const std::string& problem) const {
    const std::string_view before = std::string_view{text}.substr(0, greater<index_t>(offset, 0));
    throw parse_error{path, 1 + count_of(before, '\n'),
                      1 + static_cast<index_t>(before.size() - (before.rfind('\n') + 1)), problem};
  }
};

inline bool is_space(char c) { return is_blank(c) || c == '\n'; }

inline std::string_view stripped(std::string_view text) {
  while (!text.empty() && is_space(text.front())) text.remove_prefix(1);
  while (!text.empty() && is_space(text.back())) text.remove_suffix(1);
  return text;
}

inline std::optional<double> finite_number(std::string_view text) {
  const std::optional<double> number = to_number<double>(stripped(text));
  return number && is_finite(*number) ? number : std::nullopt;
}

/// Exporters put "x-" before a name that their version of the standard does not have yet.
inline std::string_view unprefixed(std::string_view name) {
  return name.substr(name.starts_with("x-") ? 2 : 0);
}

/// Whether a list of words, with a blank between them, has this one.
inline bool lists(std::string_view words, std::string_view word) {
  for (std::size_t start = 0; start < words.size();) {
    const std::size_t end = lesser(words.find(' ', start), words.size());
    if (words.substr(start, end - start) == word) return true;
    start = end + 1;
  }
  return false;
}

/// May be null, as a child that is not there is. A null element has no attributes and no children.
class element {
 public:
  element() = default;
  element(pugi::xml_node node, const xml_text* source) : node_(node), source_(source) {}

  explicit operator bool() const { return !node_.empty(); }
  [[nodiscard]] pugi::xml_node node() const { return node_; }

  [[nodiscard]] std::string_view name() const {
    const std::string_view whole = node_.name();
    return whole.substr(whole.find(':') + 1);
  }

  template <class... Parts>
  [[noreturn]] void fail(const Parts&... problem) const {
    source_->fail(node_.offset_debug() - 1, concat(name().substr(0, 80), ": ", problem...));
  }

  /// Those of one name, or else all but the extensions.
  [[nodiscard]] std::vector<element> children(std::string_view wanted = {}) const {
    std::vector<element> found;
    for (const pugi::xml_node child : node_.children()) {
      const element candidate{child, source_};
      if (child.type() == pugi::node_element &&
          (wanted.empty() ? candidate.name() != "Extension" : candidate.name() == wanted))
        found.push_back(candidate);
    }
    return found;
  }

  /// The one child with any of these names, or null.
  [[nodiscard]] element optional_child(std::initializer_list<std::string_view> names) const {
    element found;
    for (const element& child : children()) {
      if (std::ranges::find(names, child.name()) == names.end()) continue;
      if (found) child.fail(name(), " already has its ", found.name());
      found = child;
    }
    return found;
  }

  [[nodiscard]] element child(std::string_view wanted) const {
    const element found = optional_child({wanted});
    if (!found) fail("it has no ", wanted);
    return found;
  }

  /// By its name, or else by that name after "x-".
  [[nodiscard]] pugi::xml_attribute find(std::string_view attribute) const {
    pugi::xml_attribute found;
    for (const pugi::xml_attribute candidate : node_.attributes()) {
      if (candidate.name() == attribute) return candidate;
      if (found.empty() && unprefixed(candidate.name()) == attribute) found = candidate;
    }
    return found;
  }

  [[nodiscard]] bool has(const char* attribute) const { return !find(attribute).empty(); }

  [[nodiscard]] std::string_view get(const char* attribute, const char* otherwise) const {
    return find(attribute).as_string(otherwise);
  }

  [[nodiscard]] std::string_view get(const char* attribute) const {
    if (!has(attribute)) fail("it has no ", attribute, " attribute");
    return get(attribute, "");
  }

  [[nodiscard]] double number(const char* attribute) const {
    const std::optional<double> value = finite_number(get(attribute));
    if (!value) fail(attribute, " must be a finite number, not ", in_quotes(get(attribute)));
    return *value;
  }

  [[nodiscard]] double number(const char* attribute, double otherwise) const {
    return has(attribute) ? number(attribute) : otherwise;
  }

  /// The attribute, which must be one of these. The first is its default.
  [[nodiscard]] std::string_view choice(const char* attribute,
                                        std::initializer_list<const char*> choices) const {
    const std::string_view value = unprefixed(get(attribute, *choices.begin()));
    for (const char* known : choices) {
      if (value == known) return value;
    }
    fail(attribute, "=", in_quotes(value), " is not supported");
  }

  [[nodiscard]] bool truth(const char* attribute, bool otherwise) const {
    if (!has(attribute)) return otherwise;
    const std::string_view value = choice(attribute, {"true", "1", "false", "0"});
    return value == "true" || value == "1";
  }

  /// Checks an optional count, since a wrong one is the sign of a damaged file.
  void check_count(const char* attribute, std::size_t found) const {
    if (number(attribute, static_cast<double>(found)) != static_cast<double>(found))
      fail(attribute, " is ", in_quotes(get(attribute)), ", but there are ", found);
  }

  /// `separator` stands where a comment interrupts the text.
  [[nodiscard]] std::string text(const char* separator = "") const {
    std::string whole;
    for (const pugi::xml_node child : node_.children()) {
      if (child.type() != pugi::node_element) append(whole, whole.empty() ? "" : separator, child.value());
    }
    return whole;
  }

  /// The text, as numbers with space between them.
  [[nodiscard]] std::vector<double> numbers() const {
    const std::string list = text(" ") + '\n';
    std::vector<double> values;
    for (const char *at = list.data(), *last = at + list.size(); at != last; ++at) {
      if (is_space(*at)) continue;
      const char* end = parse_real(at, last, values.emplace_back());
      if (end == nullptr || !is_space(*end) || !is_finite(values.back()))
        fail("expected a finite number, but found ", in_quotes({at, std::find_if(at, last, is_space)}));
      at = end;
    }
    return values;
  }

 private:
  pugi::xml_node node_;
  const xml_text* source_ = nullptr;
};

class xml_file {
 public:
  explicit xml_file(const std::string& path) : xml_file(path, read_whole(path)) {}

  /// `path` is for messages.
  xml_file(const std::string& path, std::string text) : source_{path, std::move(text)} {
    decode_declared_encoding();
    if (count_of(source_.text, '<') > max_tags)
      throw parse_error{path, concat("the file has more than the limit of ", max_tags, " tags")};
    if (const std::size_t zero = source_.text.find('\0'); zero != std::string::npos)
      source_.fail(static_cast<index_t>(zero), "this is not XML: it holds a zero byte");
    const pugi::xml_parse_result result =
        document_.load_buffer(source_.text.data(), source_.text.size(),
                              pugi::parse_default | pugi::parse_doctype, pugi::encoding_utf8);
    if (result.status == pugi::status_out_of_memory) throw std::bad_alloc{};
    if (!result)
      source_.fail(result.offset, concat("the XML is malformed or cut short: ", result.description()));
    for (const pugi::xml_node node : document_.children()) {
      if (node.type() == pugi::node_doctype)
        source_.fail(node.offset_debug(), "DOCTYPE: entities are never loaded or expanded; remove it");
      if (node != document_.document_element())
        source_.fail(node.offset_debug(), "there is a second root element");
    }
  }

  xml_file(const xml_file&) = delete;
  xml_file& operator=(const xml_file&) = delete;
  ~xml_file() = default;

  [[nodiscard]] element root() const { return {document_.document_element(), &source_}; }
  [[nodiscard]] index_t bytes() const { return std::ssize(source_.text); }

 private:
  static std::string read_whole(const std::string& path) {
    text_input input{path};
    std::string text;
    for (;;) {
      if (greater(input.file_size(), input.bytes_read()) > max_file_bytes)
        throw parse_error{path, "the file is larger than the limit of 1 GiB"};
      const std::string_view block = input.lines();
      if (block.empty()) return text;
      text += block;
      input.consume(block.size(), count_of(block, '\n'));
    }
  }

  /// UTF-16 is decoded already. The rest is decoded here, so that the parser's offsets are ours.
  void decode_declared_encoding() {
    const std::string encoding = declared_encoding(source_.text);
    const auto is_ascii = [](char c) { return static_cast<unsigned char>(c) < 0x80 && c != '\x1b'; };
    if (encoding.empty() || lower_case(encoding).starts_with("utf") ||
        std::ranges::all_of(source_.text, is_ascii))
      return;
    utf8_converter converter{encoding.c_str()};
    if (!converter.knows_encoding())
      source_.fail(0, concat("the encoding ", in_quotes(encoding), " is unknown; save the file as UTF-8"));
    std::string rest = std::exchange(source_.text, {});
    converter.convert(rest, source_.text);
    if (!rest.empty())
      source_.fail(bytes(), concat("this is not a character of the declared encoding, ", encoding));
  }

  static std::string declared_encoding(std::string_view text) {
    const std::string_view declaration = text.substr(0, text.starts_with("<?xml") ? text.find('>') : 0);
    const std::size_t quote = declaration.find_first_of("\"'", declaration.find("encoding"));
    if (quote == std::string_view::npos) return {};
    const std::string_view rest = declaration.substr(quote + 1);
    return std::string{rest.substr(0, rest.find(declaration[quote]))};
  }

  xml_text source_;
  pugi::xml_document document_;
};

}  // namespace gpuml::pmml::detail
