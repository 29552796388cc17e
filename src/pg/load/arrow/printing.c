/* The settings' variables are swapped for one call, which costs far less than a level of settings. */
#include "postgres.h"

#include "miscadmin.h"
#include "utils/bytea.h"
#include "utils/float.h"

#include "pg/load/arrow/printing.h"

typedef struct OutputStyles {
    int date;
    int interval;
    int float_digits;
    int bytea;
} OutputStyles;

static void use_styles(OutputStyles styles)
{
    DateStyle = styles.date;
    IntervalStyle = styles.interval;
    extra_float_digits = styles.float_digits;
    bytea_output = styles.bytea;
}

char *print_in_default_style(FmgrInfo *output, Datum value)
{
    const OutputStyles session = {DateStyle, IntervalStyle, extra_float_digits, bytea_output};
    char *text;

    use_styles((OutputStyles){USE_ISO_DATES, INTSTYLE_POSTGRES, 1, BYTEA_OUTPUT_HEX});
    PG_TRY();
    {
        text = OutputFunctionCall(output, value);
    }
    PG_FINALLY();
    {
        use_styles(session);
    }
    PG_END_TRY();
    return text;
}
