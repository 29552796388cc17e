/* The error context of an import. */
#include "postgres.h"

#include "pg/load/target/place.h"

static void describe_place(void *argument)
{
    const Place *place = argument;
    const char *path = place->paths[place->file];

    if (place->parser)
        CopyFromErrorCallback(place->parser);
    if (place->parser || place->number == 0)
        errcontext("file \"%s\"", path);
    else if (place->column)
        errcontext("file \"%s\", %s " UINT64_FORMAT ", column \"%s\"", path, place->unit, place->number,
                   place->column);
    else
        errcontext("file \"%s\", %s " UINT64_FORMAT, path, place->unit, place->number);
}

void place_show(Place *place)
{
    place->callback =
        (ErrorContextCallback){.previous = error_context_stack, .callback = describe_place, .arg = place};
    error_context_stack = &place->callback;
}

void place_hide(Place *place)
{
    Assert(error_context_stack == &place->callback);
    error_context_stack = place->callback.previous;
}
