// The `main` of a generated program. It reads rows on standard input, and prints one prediction a line.
#pragma once

#include <gpuml/codegen/detail/flat_model.hpp>
#include <gpuml/codegen/detail/source_text.hpp>

namespace gpuml::codegen::detail {

inline constexpr std::string_view input_code = R"(
static long @line;

static void @fail(const char* problem, const char* detail) {
  if (@line > 0) fprintf(stderr, "line %ld: ", @line);
  fprintf(stderr, "%s%s\n", problem, detail);
  exit(1);
}

/* The next character, with every kind of line ending as '\n'. */
static int @next(void) {
  int c = getchar();
  if (c == 0) @fail("the input is UTF-16 or binary; save it as UTF-8 text", "");
  if (c != '\r') return c;
  while (c == '\r') c = getchar();
  if (c != '\n') ungetc(c, stdin);
  return '\n';
}

static char* @skip_byte_order_mark(char* text) { return text + (strncmp(text, "\357\273\277", 3) == 0 ? 3 : 0); }
)";

inline constexpr std::string_view libsvm_input_code = R"(
/* The last column gathers the features that the model lacks, which still count in a distance. */
#define @WIDTH (@INPUTS + 1)

/* Returns the character after the word. */
static int @read_word(char* word, size_t capacity) {
  size_t length = 0;
  int c = @next();
  while (c == ' ' || c == '\t') c = @next();
  for (; c != EOF && c != '\n' && c != ' ' && c != '\t'; c = @next()) {
    if (length + 1 == capacity) @fail("an item is too long", "");
    word[length++] = (char)c;
    word[length] = 0;
    if (@skip_byte_order_mark(word) != word) length = 0;
    if (c != '#') continue;
    while (c != EOF && c != '\n') c = @next();
    --length;
    break;
  }
  word[length] = 0;
  return c;
}

static int @read_row(double* row) {
  char word[1024];
  int has_label = 0;
  long previous = -1;
  double outside = 0;
  memset(row, 0, @WIDTH * sizeof(double));
  ++@line;
  for (int after = ' '; after != EOF && !(after == '\n' && has_label);) {
    @line += after == '\n';
    after = @read_word(word, sizeof word);
    if (word[0] == 0 || (has_label && strncmp(word, "qid:", 4) == 0)) continue;
    char* colon = word;
    const long index = has_label && @is_digit(word[0]) ? strtol(word, &colon, 10) : -1;
    if (has_label && (*colon != ':' || index < 0)) @fail("expected index:value, but found ", word);
    const double value = @number(colon + has_label, word + strlen(word));
    if (!isfinite(value)) @fail("expected a finite number in ", word);
    if (has_label && index <= previous) @fail("indices must ascend, but found ", word);
    if (index >= @FIRST_INDEX && index - @FIRST_INDEX < @INPUTS) {
      row[index - @FIRST_INDEX] = value;
    } else if (has_label) {
      outside = hypot(outside, value);
    }
    previous = index;
    has_label = 1;
  }
  row[@INPUTS] = outside;
  return has_label;
}
)";

inline constexpr std::string_view csv_input_code = R"(
#define @WIDTH @INPUTS
#define @MOST_COLUMNS (@INPUTS + 65536)

static char @record[(1 << 20) + 64 * (size_t)@INPUTS];
static char* @cells[@MOST_COLUMNS];
static char @delimiter;
static int @columns;
static int @sources[@INPUTS];

/* Skips blank lines and comments. Returns NULL at the end of the input. */
static char* @read_record(void) {
  for (int c = 0; c != EOF;) {
    size_t length = 0;
    int quoted = 0, may_open = 1;
    ++@line;
    while ((c = @next()) != EOF && (c != '\n' || quoted)) {
      if (length + 1 == sizeof @record) @fail("the record is too long", "");
      @record[length++] = (char)c;
      if (c == '"' && (quoted || may_open) && @record[0] != '#') {
        quoted = !quoted;
        may_open = 1;
      } else if (c != ' ') {
        may_open = @delimiter ? c == @delimiter : strchr(",;\t|\277", c) != NULL;
      }
    }
    if (quoted) @fail("a quote is never closed", "");
    @record[length] = 0;
    char* text = @skip_byte_order_mark(@record);
    if (text[strspn(text, @delimiter == '\t' ? " " : " \t")] != 0 && strncmp(text, "# ", 2) != 0) return text;
  }
  return NULL;
}

/* Unquotes the cells in place, and returns their number. */
static int @split(char* at) {
  for (int count = 1;; ++count) {
    if (count > @MOST_COLUMNS) @fail("there are too many columns", "");
    char* to = @cells[count - 1] = at;
    if (at[strspn(at, " ")] == '"') {
      for (at += strspn(at, " ") + 1; *at != 0 && (*at != '"' || *++at == '"');) *to++ = *at++;
    }
    while (*at != 0 && *at != @delimiter) *to++ = *at++;
    const char end = *at++;
    *to = 0;
    if (end == 0) return count;
  }
}

static int @lower(char c) { return c >= 'A' && c <= 'Z' ? c - 'A' + 'a' : c; }

/* 2 for the same name, 1 for the same in another case, else 0. */
static int @likeness(const char* cell, const char* name) {
  const char* last = cell + strlen(cell);
  int likeness = 2;
  @trim(&cell, &last);
  for (; cell != last && @lower(*cell) == @lower(*name); ++cell, ++name) likeness = *cell == *name ? likeness : 1;
  return cell == last && *name == 0 ? likeness : 0;
}

/* Returns the first input that the header lacks, or @INPUTS. */
static int @match_header(char* header) {
  int most = -1;
  for (const char* candidate = ",;\t|"; *candidate != 0; ++candidate) {
    int count = 0, quoted = 0;
    for (const char* at = header; *at != 0; ++at) quoted ^= *at == '"', count += !quoted && *at == *candidate;
    if (count > most) most = count, @delimiter = *candidate;
  }
  @columns = @split(header);
  for (int input = 0; input < @INPUTS; ++input) {
    int best = 0, matches = 0;
    for (int column = 0; column < @columns; ++column) {
      const int likeness = @likeness(@cells[column], @input_name(input));
      if (likeness > best) best = likeness, matches = 0, @sources[input] = column;
      matches += likeness == best;
    }
    if (best == 0) return input;
    if (matches > 1) @fail("two columns are named ", @input_name(input));
  }
  return @INPUTS;
}

/* A few lines of titles may come first. */
static void @read_header(void) {
  int lacking = 0;
  char* record = NULL;
  for (int tries = 0; tries < 8 && (record = @read_record()) != NULL; ++tries, @delimiter = 0) {
    const int matched = @match_header(record);
    if (matched == @INPUTS) return;
    if (matched > lacking) lacking = matched;
  }
  @line = 0;
  @fail("the header lacks the column ", @input_name(lacking));
}

static int @read_row(double* row) {
  if (@columns == 0) @read_header();
  char* record = @read_record();
  if (!record) return 0;
  int count = @split(record);
  while (count > @columns && @cells[count - 1][0] == 0) --count;
  if (count != @columns) @fail("the record does not have as many fields as the header", "");
  for (int input = 0; input < @INPUTS; ++input) {
    char* cell = @cells[@sources[input]];
    char* comma = @delimiter == ';' && !@is_text(input) ? strchr(cell, ',') : NULL;
    if (comma) *comma = '.';
    row[input] = @encode(input, cell);
  }
  return 1;
}
)";

inline constexpr std::string_view main_code = R"(
#define @BATCH (1 + (1 << 20) / (@WIDTH + @DECISIONS))

static void @print(double label, const double* decisions) {
  const char* text = @label_text(label);
  if (isnan(label)) {
    fputs("NA", stdout);
  } else if (!text) {
    printf("%.17g", label);
  }
  for (; text && *text != 0; ++text) putchar(*text == '\n' || *text == '\r' ? ' ' : *text);
  for (int i = 0; decisions && i < @DECISIONS; ++i) {
    if (isnan(label)) fputs(" NA", stdout); else printf(" %.17g", decisions[i]);
  }
  putchar('\n');
}

int main(int argc, char** argv) {
  static double rows[@BATCH * (size_t)@WIDTH], labels[@BATCH], decisions[@BATCH * (size_t)@DECISIONS];
  const int shows_decisions = argc == 2 && strcmp(argv[1], "--decision-values") == 0;
  if (argc > 1 && !shows_decisions) @fail("usage: PROGRAM [--decision-values] < ROWS", "");
  @handle* model = NULL;
  const char* problem = @open(&model, 0);
  long unanswered = 0;
  for (size_t count = @BATCH; !problem && count == @BATCH;) {
    for (count = 0; count < @BATCH && @read_row(rows + count * @WIDTH);) ++count;
    problem = @predict(model, rows, count, @WIDTH, labels, shows_decisions ? decisions : NULL, NULL);
    for (size_t i = 0; !problem && i < count; ++i) {
      @print(labels[i], shows_decisions ? decisions + i * @DECISIONS : NULL);
      unanswered += isnan(labels[i]) ? 1 : 0;
    }
  }
  @close(model);
  @line = 0;
  if (problem) @fail(problem, "");
  if (ferror(stdin) || fflush(stdout) != 0 || ferror(stdout)) @fail("cannot read the input or write the output", "");
  if (unanswered > 0) fprintf(stderr, "warning: %ld rows have no prediction\n", unanswered);
  return 0;
}
)";

inline void write_main(source_text& out, const flat_model& model) {
  out.code(input_code);
  if (model.records == nullptr) out.define("FIRST_INDEX", model.first_index);
  out.code(model.records != nullptr ? csv_input_code : libsvm_input_code, main_code);
}

}  // namespace gpuml::codegen::detail
