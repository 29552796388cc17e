/* PostgreSQL's grammar reads the options, and COPY judges its own. Nothing that was parsed is run. */
#include "postgres.h"

#include "commands/defrem.h"
#include "mb/pg_wchar.h"
#include "nodes/makefuncs.h"
#include "parser/parser.h"
#include "parser/scansup.h"

#include "pg/load/input/options.h"
#include "pg/load/parallel/crew.h"

bool path_has_extension(const char *path, const char *extension)
{
    const char *dot = strrchr(path, '.');
    return dot && pg_strcasecmp(dot + 1, extension) == 0;
}

/* A syntax error's position would point into the caller's statement. */
static void name_options(void *text)
{
    errposition(0);
    errcontext("options \"%s\"", (const char *)text);
}

static List *parse_list(const char *text)
{
    while (scanner_isspace(*text))
        text++;
    if (*text == '\0')
        return NIL;

    List *statements =
        raw_parser(psprintf(*text == '(' ? "COPY t FROM STDIN %s" : "COPY t FROM STDIN (%s\n)", text),
                   RAW_PARSE_DEFAULT);
    const CopyStmt *copy = castNode(CopyStmt, linitial_node(RawStmt, statements)->stmt);
    if (list_length(statements) > 1 || copy->whereClause)
        ereport(ERROR, errcode(ERRCODE_SYNTAX_ERROR),
                errmsg("the options must be one list, as in COPY's parentheses"));
    return copy->options;
}

static int choice_of(DefElem *option, const char *const *names, int count, const char *hint)
{
    for (int i = 0; i < count; i++)
        if (strcmp(defGetString(option), names[i]) == 0)
            return i;
    ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
            errmsg("\"%s\" is not a value of option \"%s\"", defGetString(option), option->defname),
            errhint("The choices are %s.", hint));
}

static void read_format(ImportOptions *options, DefElem *option)
{
    static const char *const names[] = {"parquet", "arrow", "csv", "text", "binary"};
    int choice = choice_of(option, names, lengthof(names), "parquet, arrow, csv, text and binary");

    options->format = choice == 0 ? FORMAT_PARQUET : FORMAT_ARROW;
    options->is_text = choice > 1;
    if (options->is_text)
        options->copy_options = lappend(options->copy_options, option);
}

static void read_option(ImportOptions *options, DefElem *option)
{
    static const char *const nanoseconds[] = {
        [NANOSECONDS_ERROR] = "error", [NANOSECONDS_TRUNCATE] = "truncate", [NANOSECONDS_BIGINT] = "bigint"};

    if (strcmp(option->defname, "format") == 0) {
        read_format(options, option);
    } else if (strcmp(option->defname, "nanoseconds") == 0) {
        options->nanoseconds =
            choice_of(option, nanoseconds, lengthof(nanoseconds), "error, truncate and bigint");
    } else if (strcmp(option->defname, "workers") == 0) {
        options->workers = defGetInt32(option);
        if (options->workers < 0)
            ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE), errmsg("workers must not be negative"));
    } else if (strcmp(option->defname, "columns") == 0) {
        if (!option->arg || !IsA(option->arg, List))
            ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
                    errmsg("option \"columns\" takes a list of names in parentheses"));
        options->columns = (List *)option->arg;
    } else {
        options->copy_options = lappend(options->copy_options, option);
    }
}

static bool has_option(List *list, int count, const char *name)
{
    for (int i = 0; i < count; i++)
        if (strcmp(list_nth_node(DefElem, list, i)->defname, name) == 0)
            return true;
    return false;
}

static void add_copy_default(ImportOptions *options, const char *name, const char *value)
{
    if (!has_option(options->copy_options, list_length(options->copy_options), name))
        options->copy_options = lappend(options->copy_options,
                                        makeDefElem(pstrdup(name), (Node *)makeString(pstrdup(value)), -1));
}

static void finish_text_options(ImportOptions *options, int encoding)
{
    add_copy_default(options, "format", "csv");
    add_copy_default(options, "encoding", pg_encoding_to_char(encoding));
    ProcessCopyOptions(make_parsestate(NULL), &options->copy, true, options->copy_options);
    if (options->copy.freeze)
        ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED), errmsg("strata.import cannot freeze rows"));
    if (options->nanoseconds != NANOSECONDS_ERROR)
        ereport(ERROR, errcode(ERRCODE_SYNTAX_ERROR),
                errmsg("option \"nanoseconds\" is for Parquet and Arrow files"));
}

ImportOptions import_options_parse(const char *text, const char *first_path, int encoding)
{
    ErrorContextCallback context = {
        .previous = error_context_stack, .callback = name_options, .arg = (void *)text};
    ImportOptions options = {.workers = WORKERS_BY_SIZE, .is_text = path_has_extension(first_path, "csv")};

    error_context_stack = &context;
    List *list = parse_list(text);
    for (int i = 0; i < list_length(list); i++) {
        DefElem *option = list_nth_node(DefElem, list, i);
        if (has_option(list, i, option->defname))
            errorConflictingDefElem(option, NULL);
        read_option(&options, option);
    }

    if (options.is_text)
        finish_text_options(&options, encoding);
    else if (options.copy_options != NIL)
        ereport(ERROR, errcode(ERRCODE_SYNTAX_ERROR),
                errmsg("option \"%s\" is not one for Parquet and Arrow files",
                       linitial_node(DefElem, options.copy_options)->defname),
                errhint("They take columns, format, nanoseconds and workers. A text file that is not named "
                        "*.csv needs "
                        "\"format csv\" or \"format text\"."));
    error_context_stack = context.previous;
    return options;
}
