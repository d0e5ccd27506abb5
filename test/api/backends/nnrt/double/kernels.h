/* Reference kernels, with the meaning that NNRt's header and MindSpore Lite give each operator. */
#ifndef DOUBLE_NNRT_KERNELS_H
#define DOUBLE_NNRT_KERNELS_H

#include <math.h>

#include "nnrt.h"

/* The output comes with its declared type and quantisation. The kernel gives it a shape and data. */
typedef bool kernel(const operation *self, const operand *const *in, operand *out);

/* NULL if there is none. */
kernel *kernel_for(unsigned code);
kernel arithmetic, unary, softmax, reduce_mean, cast;       /* arithmetic.c */
kernel convolve, pool, fully_connect;                       /* windows.c */
kernel concat, stack, reshape, pad, strided_slice, measure; /* moving.c */

/* values.c */
void allocate_value(operand *self, shape shape);
int64_t integer_at(const operand *self, size_t index);
/* Cut to the type's width. */
void put_integer(operand *self, size_t index, int64_t value);
/* These two apply any quantisation, which for several scales is along axis 0. */
double real_at(const operand *self, size_t index);
void put_real(operand *self, size_t index, double value);
/* The caller frees it. */
float *all_reals(const operand *self);
void round_to_half(operand *self);
double activated(const operation *self, double value);

/* Float32, or 8 bits with one scale. */
bool is_real(const operand *self);
/* Int32 or int64, which is how axes and shapes are given too. */
bool is_whole(const operand *self);
/* Counted from the end if it is negative. SIZE_MAX if there is no such axis. */
size_t axis_in(int64_t axis, size_t rank);
size_t count_between(const shape *self, size_t first, size_t end);
/* Steps through a shape in row-major order. */
void advance(int32_t *position, const shape *within);

#endif
