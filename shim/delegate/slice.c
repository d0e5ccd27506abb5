/* STRIDED_SLICE. NNRt gets a plain slice of every axis, and then a reshape for the axes that come or go. */
#include "builder.h"

/* The first version of the operator whose `end` can be a length. */
#define VERSION_WITH_OFFSETS 8

typedef struct plain_slice {
  int32_t begin[MOST_RANK], end[MOST_RANK], stride[MOST_RANK];
  int64_t begin_mask, end_mask;
  shape result;
} plain_slice;

typedef struct range {
  int32_t begin, end, stride;
  bool from_start, to_end;
} range;

static const range WHOLE_AXIS = {0, 0, 1, true, true};

static int32_t clamp(int32_t value, int32_t least, int32_t most) {
  return value < least ? least : value > most ? most : value;
}

/* On an axis of known size, the ends are made exact, since drivers differ on those that are out of range. */
static range within(range wanted, int32_t size) {
  bool is_forward = wanted.stride > 0;
  int32_t begin = wanted.begin < 0 ? wanted.begin + size : wanted.begin,
          end = wanted.end < 0 ? wanted.end + size : wanted.end;
  begin = wanted.from_start ? (is_forward ? 0 : size - 1) : clamp(begin, 0, size - 1);
  end = wanted.to_end ? (is_forward ? size : -1) : clamp(end, -1, size);
  return (range){begin, end < 0 ? 0 : end, wanted.stride, false, end < 0};
}

static void add_axis(plain_slice *self, const shape *input, range wanted, int32_t result) {
  int axis = self->result.rank++;
  if (input->dims[axis] > 0) wanted = within(wanted, input->dims[axis]);
  self->begin[axis] = wanted.begin;
  self->end[axis] = wanted.end;
  self->stride[axis] = wanted.stride;
  self->begin_mask |= wanted.from_start << axis;
  self->end_mask |= wanted.to_end << axis;
  self->result.dims[axis] = result;
}

/* False if its lists do not fit its input. */
static bool make_plain(plain_slice *self, const host_slice *masks, const range *ranges, int count,
                       const shape *input, const shape *output) {
  int named = 0, at = 0;
  for (int i = 0; i < count; i++) named += !((masks->ellipsis_mask | masks->new_axis_mask) >> i & 1);
  if (named > input->rank || __builtin_popcount((unsigned)masks->ellipsis_mask) > 1) return false;
  for (int i = 0; i <= count; i++) {
    /* The axes that are not named follow the last, unless an ellipsis has taken them. */
    if (i == count || masks->ellipsis_mask >> i & 1) {
      for (; named < input->rank; named++) {
        if (at >= output->rank) return false;
        add_axis(self, input, WHOLE_AXIS, output->dims[at++]);
      }
    } else if (masks->new_axis_mask >> i & 1) {
      at++;
    } else if (masks->shrink_mask >> i & 1) {
      int32_t index = ranges[i].from_start ? 0 : ranges[i].begin;
      if (ranges[i].stride < 0 || index == INT32_MAX) return false;
      add_axis(self, input, (range){index, index + 1, 1, false, index == -1}, 1);
    } else {
      if (at >= output->rank) return false;
      add_axis(self, input, ranges[i], output->dims[at++]);
    }
  }
  return true;
}

void translate_slice(builder *self, const step *node) {
  const host_slice *masks = node->options;
  int32_t begin[MOST_RANK], end[MOST_RANK], stride[MOST_RANK];
  range ranges[MOST_RANK];
  plain_slice slice = {0};
  require(self, node->version < VERSION_WITH_OFFSETS, "its ends may be offsets");
  operand input = add_input(self, node, 0), output = add_output(self, node), result = output;
  int count = read_numbers(self, node, 1, begin, MOST_RANK);
  if (!require(self,
               read_numbers(self, node, 2, end, MOST_RANK) == count &&
                   read_numbers(self, node, 3, stride, MOST_RANK) == count,
               "its lists differ in length"))
    return;
  for (int i = 0; i < count; i++)
    ranges[i] = (range){begin[i], end[i], stride[i], masks->begin_mask >> i & 1, masks->end_mask >> i & 1};
  if (!require(self, make_plain(&slice, masks, ranges, count, &input.shape, &output.shape),
               "its masks are unusual"))
    return;

  bool is_reshaped = !is_same(&slice.result, &output.shape);
  result.shape = slice.result;
  if (is_reshaped) result = add_operand(self, result, NULL);
  operand inputs[4] = {input};
  const int32_t *lists[] = {slice.begin, slice.end, slice.stride};
  for (int i = 0; i < 3; i++) inputs[i + 1] = add_numbers(self, lists[i], (shape){1, {input.shape.rank}});
  add_parameter(self, TAG_STRIDED_SLICE_BEGIN_MASK, NN_INT64, &slice.begin_mask, 1);
  add_parameter(self, TAG_STRIDED_SLICE_END_MASK, NN_INT64, &slice.end_mask, 1);
  add_operation(self, NN_STRIDED_SLICE, inputs, 4, result);
  if (is_reshaped) add_reshape(self, result, output);
}
