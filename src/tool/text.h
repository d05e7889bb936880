/* Strings and argument lists. Our own programs are short-lived, so these last until they exit. */
#pragma once

#include "base/arena.h"
#include "base/text.h"

#include <stdbool.h>

/* The status of a failure of the command itself, as env(1) and timeout(1) have it. */
enum { EXIT_LOCKSTEP = 125 };

extern Arena command_arena;

/* Says why the command cannot go on, and exits with EXIT_LOCKSTEP. */
_Noreturn void quit(const char *format, ...) __attribute__((format(printf, 1, 2)));

char *text_format(const char *format, ...) __attribute__((format(printf, 1, 2), returns_nonnull));

/* Whether `word` is among the space-separated `choices`. */
bool is_one_of(const char *word, const char *choices);

/* `relative` within the folder that holds bin/, lib/ and share/. */
const char *own_path(const char *relative);

const char *path_name(const char *path);
const char *path_folder(const char *path);
bool path_exists(const char *path);

/* Whether `arg` is no option, and ends in one of the space-separated `extensions`. */
bool has_extension(const char *arg, const char *extensions);

/* Everything up to the end of input, and a NUL. */
char *read_all(int fd);

/* NULL if the file cannot be opened. */
char *read_file(const char *path);

/* A text file or pipe that the user named, as file_decode_text gives it. Quits if there is a fault, naming `what`. */
char *read_users_text(const char *path, const char *what, size_t most_bytes);

/* A list that ends in NULL once it has a word, so it can serve as an argv. */
typedef Vec(const char *) Words;

void words_add(Words *words, const char *word);
void words_add_all(Words *words, const char *const *list);
bool words_contain(const Words *words, const char *word);

/* Adds the non-empty pieces of `text` between any of the `separators`. */
void words_split(Words *words, const char *text, const char *separators);

/* Adds the words of a compiler's response file: separated by white space, with quotes and backslashes. */
void words_unquote(Words *words, const char *text);
