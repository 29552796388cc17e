/* Maps Arrow's types to the few that the backend knows, and back. */
#include "arrow_io/shape.h"

#include <arrow/extension/json.h>
#include <arrow/extension/uuid.h>
#include <arrow/type.h>
#include <arrow/type_traits.h>
#include <arrow/util/key_value_metadata.h>

#include "arrow_io/failure.h"
#include "arrow_io/items.h"

using arrow::Type;

static const char *const TYPE_KEY = "postgresql.type";
static constexpr int UINT64_DIGITS = 20;

namespace
{

/* Arrow's leaves come in the order of Parquet's columns. */
struct SchemaWalk {
    const parquet::SchemaDescriptor *parquet;
    Nanoseconds nanoseconds;
    int next_leaf = 0;
};

} // namespace

template <typename Timed>
static FieldType unless_counted(const arrow::DataType &type, SchemaWalk &walk, FieldType mapped)
{
    bool is_fine = static_cast<const Timed &>(type).unit() == arrow::TimeUnit::NANO;
    return is_fine && walk.nanoseconds == NANOSECONDS_BIGINT ? FIELD_TYPE_INT8 : mapped;
}

static FieldType scalar_type(const arrow::DataType &type, SchemaWalk &walk)
{
    switch (type.id()) {
    case Type::NA:
        return FIELD_TYPE_NULL;
    case Type::BOOL:
        return FIELD_TYPE_BOOL;
    case Type::INT8:
    case Type::UINT8:
    case Type::INT16:
        return FIELD_TYPE_INT2;
    case Type::UINT16:
    case Type::INT32:
        return FIELD_TYPE_INT4;
    case Type::UINT32:
    case Type::INT64:
        return FIELD_TYPE_INT8;
    case Type::HALF_FLOAT:
    case Type::FLOAT:
        return FIELD_TYPE_FLOAT4;
    case Type::DOUBLE:
        return FIELD_TYPE_FLOAT8;
    case Type::UINT64:
    case Type::DECIMAL32:
    case Type::DECIMAL64:
    case Type::DECIMAL128:
    case Type::DECIMAL256:
        return FIELD_TYPE_DECIMAL;
    case Type::DATE32:
    case Type::DATE64:
        return FIELD_TYPE_DATE;
    case Type::TIME32:
    case Type::TIME64:
        return unless_counted<arrow::TimeType>(type, walk, FIELD_TYPE_TIME);
    case Type::TIMESTAMP:
        return unless_counted<arrow::TimestampType>(
            type, walk,
            static_cast<const arrow::TimestampType &>(type).timezone().empty() ? FIELD_TYPE_TIMESTAMP
                                                                               : FIELD_TYPE_TIMESTAMPTZ);
    case Type::DURATION:
        return unless_counted<arrow::DurationType>(type, walk, FIELD_TYPE_INTERVAL);
    case Type::INTERVAL_MONTHS:
    case Type::INTERVAL_DAY_TIME:
    case Type::INTERVAL_MONTH_DAY_NANO:
        return FIELD_TYPE_INTERVAL;
    case Type::STRING:
    case Type::LARGE_STRING:
    case Type::STRING_VIEW:
        return FIELD_TYPE_TEXT;
    case Type::BINARY:
    case Type::LARGE_BINARY:
    case Type::BINARY_VIEW:
    case Type::FIXED_SIZE_BINARY:
        return FIELD_TYPE_BINARY;
    default:
        return FIELD_TYPE_UNSUPPORTED;
    }
}

static FieldType annotated_type(const parquet::LogicalType &logical, FieldType plain)
{
    return logical.is_enum()       ? FIELD_TYPE_TEXT
           : logical.is_JSON()     ? FIELD_TYPE_JSON
           : logical.is_UUID()     ? FIELD_TYPE_UUID
           : logical.is_interval() ? FIELD_TYPE_INTERVAL
                                   : plain;
}

static void describe_scalar(Shape &shape, const arrow::DataType &type, SchemaWalk &walk)
{
    FieldType mapped = scalar_type(type, walk);
    if (walk.parquet) {
        const parquet::ColumnDescriptor &leaf = *walk.parquet->Column(walk.next_leaf++);
        if (mapped == FIELD_TYPE_BINARY || mapped == FIELD_TYPE_TEXT)
            mapped = annotated_type(*leaf.logical_type(), mapped);
    }

    shape.header.type = mapped;
    if (mapped == FIELD_TYPE_UNSUPPORTED) {
        shape.type_name = type.name();
    } else if (type.id() == Type::UINT64) {
        shape.header.precision = UINT64_DIGITS;
    } else if (mapped == FIELD_TYPE_DECIMAL) {
        shape.header.precision = static_cast<const arrow::DecimalType &>(type).precision();
        shape.header.scale = static_cast<const arrow::DecimalType &>(type).scale();
    }
}

static Shape describe_field(const arrow::Field &field, SchemaWalk &walk, int depth);

static void describe_nested(Shape &shape, FieldType type, const arrow::FieldVector &fields, SchemaWalk &walk,
                            int depth)
{
    if (depth == EXCHANGE_MAX_NESTING)
        throw Failure{FAILURE_LIMIT, "its type is nested more than " + std::to_string(EXCHANGE_MAX_NESTING) +
                                         " levels deep"};

    shape.header.type = type;
    shape.header.children = fields.size();
    for (const auto &field : fields)
        shape.children.push_back(describe_field(*field, walk, depth + 1));
}

static void describe_type(Shape &shape, const arrow::DataType &type, SchemaWalk &walk, int depth)
{
    if (type.id() == Type::EXTENSION) {
        const auto &extension = static_cast<const arrow::ExtensionType &>(type);
        describe_type(shape, *extension.storage_type(), walk, depth);
        if (extension.extension_name() == "arrow.uuid")
            shape.header.type = FIELD_TYPE_UUID;
        else if (extension.extension_name() == "arrow.json")
            shape.header.type = FIELD_TYPE_JSON;
        else if (extension.extension_name() == "arrow.bool8")
            shape.header.type = FIELD_TYPE_BOOL;
    } else if (type.id() == Type::DICTIONARY) {
        describe_type(shape, *static_cast<const arrow::DictionaryType &>(type).value_type(), walk, depth);
    } else if (type.id() == Type::RUN_END_ENCODED) {
        describe_type(shape, *static_cast<const arrow::RunEndEncodedType &>(type).value_type(), walk, depth);
    } else if (type.id() == Type::MAP) {
        describe_nested(shape, FIELD_TYPE_MAP, type.field(0)->type()->fields(), walk, depth);
    } else if (arrow::is_list_like(type.id()) || arrow::is_list_view(type.id())) {
        describe_nested(shape, FIELD_TYPE_LIST, type.fields(), walk, depth);
    } else if (type.id() == Type::STRUCT) {
        describe_nested(shape, FIELD_TYPE_STRUCT, type.fields(), walk, depth);
    } else {
        describe_scalar(shape, type, walk);
    }
}

static Shape describe_field(const arrow::Field &field, SchemaWalk &walk, int depth)
{
    Shape shape = {.name = field.name(), .nanoseconds = walk.nanoseconds};
    if (field.metadata())
        shape.type_name = field.metadata()->Get(TYPE_KEY).ValueOr("");
    describe_type(shape, *field.type(), walk, depth);
    return shape;
}

Shapes shapes_of(const arrow::Schema &schema, const parquet::SchemaDescriptor *parquet,
                 Nanoseconds nanoseconds)
{
    SchemaWalk walk = {parquet, nanoseconds};
    Shapes shapes;
    for (const auto &field : schema.fields()) {
        int leaf = walk.next_leaf;
        shapes.push_back(in_column(field->name(), [&] { return describe_field(*field, walk, 0); }));
        for (; leaf < walk.next_leaf; leaf++)
            shapes.back().leaves.push_back(leaf);
    }
    return shapes;
}

static std::shared_ptr<arrow::DataType> arrow_type(const Shape &shape)
{
    switch (shape.header.type) {
    case FIELD_TYPE_BOOL:
        return arrow::boolean();
    case FIELD_TYPE_INT2:
        return arrow::int16();
    case FIELD_TYPE_INT4:
        return arrow::int32();
    case FIELD_TYPE_INT8:
        return arrow::int64();
    case FIELD_TYPE_FLOAT4:
        return arrow::float32();
    case FIELD_TYPE_FLOAT8:
        return arrow::float64();
    case FIELD_TYPE_DATE:
        return arrow::date32();
    case FIELD_TYPE_TIME:
        return arrow::time64(arrow::TimeUnit::MICRO);
    case FIELD_TYPE_TIMESTAMP:
        return arrow::timestamp(arrow::TimeUnit::MICRO);
    case FIELD_TYPE_TIMESTAMPTZ:
        return arrow::timestamp(arrow::TimeUnit::MICRO, "UTC");
    case FIELD_TYPE_DECIMAL:
        return arrow::decimal128(shape.header.precision, shape.header.scale);
    case FIELD_TYPE_UUID:
        return arrow::extension::uuid();
    case FIELD_TYPE_BINARY:
        return arrow::binary();
    case FIELD_TYPE_TEXT:
        return arrow::utf8();
    case FIELD_TYPE_JSON:
        return arrow::extension::json();
    case FIELD_TYPE_LIST:
        return arrow::list(field_of(shape.children.at(0)));
    default:
        throw std::logic_error("the backend sent a type that is not exported");
    }
}

std::shared_ptr<arrow::Field> field_of(const Shape &shape)
{
    auto note = shape.type_name.empty() ? nullptr : arrow::key_value_metadata({TYPE_KEY}, {shape.type_name});
    return arrow::field(shape.name, arrow_type(shape), true, note);
}

static void put_shape(Writer &body, const Shape &shape)
{
    put_item(body, shape.header);
    put_string(body, shape.name);
    put_string(body, shape.type_name);
    for (const Shape &child : shape.children)
        put_shape(body, child);
}

void put_shapes(Writer &body, const Shapes &shapes)
{
    put_item<u64>(body, shapes.size());
    for (const Shape &shape : shapes)
        put_shape(body, shape);
}

static Shapes take_some_shapes(Reader &body, u64 count)
{
    Shapes shapes(count);
    for (Shape &shape : shapes) {
        shape.header = take_item<FieldHeader>(body);
        shape.name = take_string(body);
        shape.type_name = take_string(body);
        shape.children = take_some_shapes(body, shape.header.children);
    }
    return shapes;
}

Shapes take_shapes(Reader &body)
{
    return take_some_shapes(body, take_item<u64>(body));
}
