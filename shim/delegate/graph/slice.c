/* STRIDED_SLICE's masks, and its ends that are negative or out of range, on which drivers differ. */
#include "graph.h"

typedef struct range {
  int32_t begin, end, stride;
  bool from_start, to_end;
} range;

static int32_t clamp(int32_t value, int32_t size, bool is_forward) {
  int32_t least = is_forward ? 0 : -1, most = size + least;
  if (value < 0) value += size;
  return value < least ? least : value > most ? most : value;
}

/* Returns how many it takes. On an axis of known size, the ends are made exact. */
static int32_t add_axis(plain_slice *self, const shape *input, range wanted) {
  int axis = self->result.rank++;
  int32_t size = input->dims[axis], count = -1;
  if (size >= 0) {
    bool is_forward = wanted.stride > 0;
    int32_t begin = wanted.from_start ? (is_forward ? 0 : size - 1) : clamp(wanted.begin, size, is_forward);
    int32_t end = wanted.to_end ? (is_forward ? size : -1) : clamp(wanted.end, size, is_forward);
    int32_t distance = is_forward ? end - begin : begin - end;
    count = distance > 0 ? (distance - 1) / abs(wanted.stride) + 1 : 0;
    wanted = (range){begin, end < 0 ? 0 : end, wanted.stride, false, end < 0};
  }
  self->begin[axis] = wanted.begin;
  self->end[axis] = wanted.end;
  self->stride[axis] = wanted.stride;
  self->begin_mask |= wanted.from_start << axis;
  self->end_mask |= wanted.to_end << axis;
  return self->result.dims[axis] = count;
}

static bool add_output_dim(plain_slice *self, int32_t dim) {
  if (self->output.rank == MOST_RANK) return false;
  self->output.dims[self->output.rank++] = dim;
  return true;
}

static bool pick(plain_slice *self, const shape *input, range wanted) {
  int32_t index = wanted.from_start ? 0 : wanted.begin;
  if (wanted.stride < 0 || index == INT32_MAX) return false;
  self->misses |= !add_axis(self, input, (range){index, index + 1, 1, false, index == -1});
  self->result.dims[self->result.rank - 1] = 1;
  return true;
}

bool resolve_slice(const tfl_tensor *tensors, const step *node, const shape *input, plain_slice *self) {
  slice_lists lists;
  lists.count = read_numbers(tensors, node, 1, lists.begin, MOST_RANK);
  return node->options && !node->has_offsets && lists.count >= 0 &&
         read_numbers(tensors, node, 2, lists.end, MOST_RANK) == lists.count &&
         read_numbers(tensors, node, 3, lists.stride, MOST_RANK) == lists.count &&
         resolve_slice_by(node->options, &lists, input, self);
}

bool resolve_slice_by(const tfl_slice *masks, const slice_lists *lists, const shape *input,
                      plain_slice *self) {
  const int32_t *begin = lists->begin, *end = lists->end, *stride = lists->stride;
  int count = lists->count, named = 0;
  for (int i = 0; i < count; i++) named += !((masks->ellipsis_mask | masks->new_axis_mask) >> i & 1);
  *self = (plain_slice){0};
  bool fits = named <= input->rank && __builtin_popcount((unsigned)masks->ellipsis_mask) < 2;
  for (int i = 0; fits && i <= count; i++) {
    /* The axes that are not named follow the last, unless an ellipsis has taken them. */
    if (i == count || masks->ellipsis_mask >> i & 1) {
      for (; fits && named < input->rank; named++)
        fits = add_output_dim(self, add_axis(self, input, (range){0, 0, 1, true, true}));
      continue;
    }
    range wanted = {begin[i], end[i], stride[i], masks->begin_mask >> i & 1, masks->end_mask >> i & 1};
    if (masks->new_axis_mask >> i & 1)
      fits = add_output_dim(self, 1);
    else
      fits = stride[i] && stride[i] != INT32_MIN &&
             (masks->shrink_mask >> i & 1 ? pick(self, input, wanted)
                                          : add_output_dim(self, add_axis(self, input, wanted)));
  }
  return fits;
}
