#include "command/help.h"

#include <stdio.h>

enum {
    FLAG_WIDTH = 28
};

void help_print_overview(const Command *const *commands) {
    printf("usage: [mpirun -np N] shoal COMMAND --db DIR ...\n\n");
    for (; *commands; commands++) {
        printf("  %-8s %s\n", (*commands)->name, (*commands)->summary);
    }
    printf("\n`shoal COMMAND --help` lists its flags, and `shoal --version` gives the version.\n");
}

static void print_flags(const Flag *flags) {
    for (const Flag *flag = flags; flag->name; flag++) {
        int width = printf("  %s %s", flag->name, flag->value ? flag->value : "");
        bool fits = width + 2 <= FLAG_WIDTH;
        printf("%s%*s%s\n", fits ? "" : "\n", FLAG_WIDTH - (fits ? width : 0), "", flag->help);
    }
}

void help_print_command(const Command *command, const Flag *common) {
    printf("usage: %sshoal %s %s[FLAG]...%s%s\n\n%s\n\n",
           command->launches || command->has_no_database ? "" : "[mpirun -np N] ", command->name,
           command->has_no_database ? "" : "--db DIR ", *command->operands ? " " : "",
           command->operands, command->summary);
    print_flags(command->flags);
    print_flags(common);
    printf("\nexample: %s\n", command->example);
}

/* Keeps roff from making typographic marks of what is to be typed. `after` is roff. */
static void print_literally(const char *text, const char *after) {
    for (; *text; text++) {
        const char *escape = *text == '-'    ? "\\-"
                             : *text == '\'' ? "\\(aq"
                             : *text == '\\' ? "\\e"
                                             : NULL;
        printf("%.*s", escape ? (int)strlen(escape) : 1, escape ? escape : text);
    }
    fputs(after, stdout);
}

static void print_manual_flags(const Flag *flags) {
    for (const Flag *flag = flags; flag->name; flag++) {
        fputs(".TP\n\\fB", stdout);
        print_literally(flag->name, flag->value ? "\\fR \\fI" : "");
        print_literally(flag->value ? flag->value : "", "\\fR\n");
        print_literally(flag->help, "\n");
    }
}

static void print_manual_command(const Command *command) {
    printf(".SS \"shoal %s %s[FLAG]... ", command->name,
           command->has_no_database ? "" : "\\-\\-db DIR ");
    print_literally(command->operands, "\"\n");
    print_literally(command->summary, "\n");
    print_manual_flags(command->flags);
    fputs(".PP\nExample:\n.IP\n", stdout);
    print_literally(command->example, "\n");
}

void help_print_manual(const Command *const *commands, const Flag *common) {
    puts(".TH SHOAL 1 \"\" \"shoal " SHOAL_VERSION "\"\n"
         ".nh\n.ad l\n"
         ".SH NAME\n"
         "shoal \\- distributed OLAP graph engine\n"
         ".SH SYNOPSIS\n"
         "[mpirun \\-np \\fIN\\fR] \\fBshoal\\fR \\fICOMMAND\\fR \\fB\\-\\-db\\fR \\fIDIR\\fR ...\n"
         ".br\n"
         "\\fBshoal \\-\\-help\\fR | \\fB\\-\\-version\\fR | \\fB\\-\\-man\\fR\n"
         ".SH DESCRIPTION\n"
         "Shoal imports a property graph, projects it into the memory of MPI ranks, runs\n"
         "algorithms and Gremlin traversals on it, and writes the results to files or back to\n"
         "properties. Without a launcher it is one rank, which uses all cores.\n"
         "Results go to standard output, and all else to standard error.\n"
         ".SH COMMANDS");
    for (; *commands; commands++) {
        print_manual_command(*commands);
    }
    puts(".SH FLAGS OF ALL COMMANDS ON A DATABASE");
    print_manual_flags(common);
    puts(".SH EXIT STATUS\n"
         "0 for success, 1 for a failure, and 2 for wrong usage.\n"
         ".SH SEE ALSO\n"
         ".BR mpirun (1).\n"
         "The statements \\fBshow().algo()\\fR and \\fBshow().step()\\fR list the algorithms and\n"
         "the Gremlin steps. The manual and the examples are in \\fIshare/doc/shoal\\fR under the\n"
         "prefix of the installation.");
}
