#include "cli/help.h"

#include "tool/text.h"

static void print_lines(FILE *out, const char *first_prefix, const char *prefix, const char *text) {
    Words lines = {0};
    words_split(&lines, text, "\n");
    vec_each(line, &lines) fprintf(out, "%s%s\n", line == lines.items ? first_prefix : prefix, *line);
}

static int finish(FILE *out) { return fflush(out) ? EXIT_LOCKSTEP : 0; }

int help_print(FILE *out) {
    fputs("Usage: lockstep COMMAND [ARGS...]\n\n" LOCKSTEP_PURPOSE "\n\nCommands:\n", out);
    for (const Command *const *command = commands; *command; command++)
        fprintf(out, "  %-10s %s\n", (*command)->name, (*command)->purpose);
    fputs("\nExamples:\n"
          "  lockstep run vector_add.cu\n"
          "  lockstep run make test\n"
          "  lockstep run python kernels.py\n"
          "\n`lockstep COMMAND --help` describes a command, and `lockstep --version` prints the version.\n",
          out);
    return finish(out);
}

const char *help_synopsis(const Option *option) {
    const char *letter = option_letter(option) ? text_format("-%c, ", option_letter(option)) : "";
    return text_format("%s--%s%s%s", letter, option_long_name(option), option->value ? " " : "",
                       option->value ? option->value : "");
}

int help_print_command(const Command *command, FILE *out) {
    print_lines(out, text_format("Usage: lockstep %s ", command->name),
                text_format("       lockstep %s ", command->name), command->usage);
    fprintf(out, "\n%s\n", command->description);
    if (command->options[0]) fputs("\nOptions:\n", out);
    command_each_option(option, command)
        print_lines(out, text_format("  %-20s ", help_synopsis(option)), text_format("%23s", ""), option->help);
    if (command->examples) print_lines(out, "\nExamples:\n  ", "  ", command->examples);
    if (command->notes) fprintf(out, "\n%s\n", command->notes);
    return finish(out);
}
