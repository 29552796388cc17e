/* A field of a file, as the backend sees it. */
#ifndef STRATA_ARROW_IO_SHAPE_H
#define STRATA_ARROW_IO_SHAPE_H

#include <string>
#include <vector>

#include <arrow/type_fwd.h>
#include <parquet/schema.h>

#include "arrow_io/backend.h"

struct Shape {
    FieldHeader header = {};
    std::string name;
    std::string type_name;
    std::vector<Shape> children;
    Nanoseconds nanoseconds = NANOSECONDS_ERROR;
    std::vector<int> leaves; /* Parquet's columns, for a field of the file itself */
};

using Shapes = std::vector<Shape>;

/* `parquet` is the schema that Arrow's was made from, or null. It knows types that Arrow reads as bytes. */
Shapes shapes_of(const arrow::Schema &schema, const parquet::SchemaDescriptor *parquet,
                 Nanoseconds nanoseconds);

/* For the types that the backend exports. */
std::shared_ptr<arrow::Field> field_of(const Shape &shape);

/* As in EXCHANGE_SCHEMA. */
void put_shapes(Writer &body, const Shapes &shapes);
Shapes take_shapes(Reader &body);

#endif
