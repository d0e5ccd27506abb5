#include "flow.h"

enum {
  SUPPRESSION = 104,
  RANK = 114,
  REDUCE = 118,
  RESIZE = 120,
  TOP_K = 161,
  UNIQUE = 163,
  WHERE = 168,
  NON_ZERO = 173,
  SIZE = 175
};

#define FROM(first) (uint8_t)(0xff << (first))
#define ONLY(index) (1 << (index))

static const struct {
  const char *name;
  uint8_t deciding_inputs; /* those whose values decide the shape of its result, a bit for each */
} operators[256] = {
    [21] = {"BatchToSpace", FROM(1)},
    [22] = {"BatchToSpaceND", FROM(1)},
    [27] = {"BroadcastTo", FROM(1)},
    [38] = {"ConstantOfShape", FROM(0)},
    [56] = {"ExpandDims", FROM(1)},
    [66] = {"Fill", FROM(1)},
    [69] = {"Gather", FROM(2)},
    [SUPPRESSION] = {"NonMaxSuppression", 0},
    [105] = {"OneHot", ONLY(1)},
    [107] = {"Pad", ONLY(1)},
    [RANK] = {"Rank", 0},
    [115] = {"Range", FROM(0)},
    [REDUCE] = {"Reduce", FROM(1)},
    [119] = {"Reshape", FROM(1)},
    [RESIZE] = {"Resize", FROM(1)},
    [128] = {"ScatterNd", FROM(2)},
    [MS_SHAPE] = {"Shape", 0},
    [135] = {"Slice", FROM(1)},
    [140] = {"SpaceToBatch", FROM(1)},
    [141] = {"SpaceToBatchND", FROM(1)},
    [144] = {"SparseToDense", ONLY(1)},
    [145] = {"Split", FROM(1)},
    [147] = {"Squeeze", FROM(1)},
    [151] = {"StridedSlice", FROM(1)},
    [160] = {"Tile", FROM(1)},
    [TOP_K] = {"TopK", FROM(1)},
    [162] = {"Transpose", FROM(1)},
    [UNIQUE] = {"Unique", 0},
    [164] = {"UnsortedSegmentSum", FROM(2)},
    [WHERE] = {"Where", 0},
    [NON_ZERO] = {"NonZero", 0},
    [SIZE] = {"Size", 0},
    [176] = {"RandomStandardNormal", FROM(0)},
    [177] = {"CropAndResize", FROM(3)},
    [181] = {"LinSpace", FROM(2)},
    [182] = {"UniformReal", FROM(0)},
    [195] = {"RaggedRange", FROM(0)},
};

static bool equals(const char *text, size_t length, const char *wanted) {
  return length == strlen(wanted) && memcmp(text, wanted, length) == 0;
}

uint8_t ms_type_named(const char *name, size_t length) {
  if (equals(name, length, "TensorShape") || equals(name, length, "DynamicShape")) return MS_SHAPE;
  for (size_t type = 0; type < TENON_COUNT_OF(operators); type++) {
    size_t stem = operators[type].name ? strlen(operators[type].name) : 0;
    if (!stem || stem > length || memcmp(name, operators[type].name, stem) != 0) continue;
    /* These two are families, such as ReduceSum. Any other can have a later version, or a fused one. */
    const char *rest = name + stem;
    if (type == REDUCE || type == RESIZE || stem == length || equals(rest, length - stem, "Fusion") ||
        (length - stem == 2 && rest[0] == 'V'))
      return (uint8_t)type;
  }
  return 0;
}

/* An operator works out its sizes again only when an input's shape has changed, so it misses a change in the
   values that decide them. */
void ms_add_input(ms_step *step, const ms_sources *input, ms_outline *outline) {
  uint32_t at = step->input_count++;
  if (!input) return;
  step->result.of_values |= input->of_values;
  step->result.of_shape |= input->of_shape;
  if (!input->varies || !(at < 8 && operators[step->type].deciding_inputs >> at & 1)) return;
  outline->keeps_sizes = true;
  outline->shaping_inputs |= input->of_values;
  step->result.of_shape |= input->of_values;
}

ms_sources ms_result_of(const ms_step *step, ms_outline *outline) {
  uint8_t type = step->type;
  ms_sources result = step->result;
  result.varies = true;
  if (type == TOP_K) {
    /* It never resizes its indices. */
    outline->keeps_sizes = true;
    outline->shaping_inputs |= result.of_shape;
  } else if (type == MS_SHAPE || type == SIZE || type == RANK) {
    result = (ms_sources){.of_values = result.of_shape, .varies = true};
  } else if (type == SUPPRESSION || type == UNIQUE || type == NON_ZERO ||
             (type == WHERE && step->input_count == 1)) {
    outline->keeps_sizes = outline->selects = true;
    result.of_shape |= result.of_values;
  }
  return result;
}
