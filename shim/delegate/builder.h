/* Makes an NNRt model of some of TFLite's nodes. After a refusal or a problem, every call here does nothing.
 */
#ifndef TENON_DELEGATE_BUILDER_H
#define TENON_DELEGATE_BUILDER_H

#include "delegate.h"

#define MOST_PARAMETERS 6

typedef struct operand {
  uint32_t place; /* in the model */
  nn_code type;
  shape shape;
  const tfl_affine *affine; /* NULL unless it is quantised */
} operand;

typedef struct builder {
  const delegate *owner;
  const tfl_tensor *tensors;
  problem *trouble;
  const char *refusal; /* why the node cannot be translated, or NULL */
  nn_model *model;
  uint32_t tensor_count, operation_count;
  uint32_t *places;                                      /* by TFLite's tensor: 1 more than its place, or 0 */
  int inputs[NN_MOST_OPERANDS], input_count;             /* TFLite's tensors that come from outside */
  uint32_t parameters[MOST_PARAMETERS], parameter_count; /* of the next operation */
  bool is_dynamic;                                       /* it keeps the file's open dimensions */
  bool hashes;
  uint64_t hash; /* of all that NNRt has been given */
} builder;

void builder_open(builder *self, const delegate *owner, const tfl_context *context, problem *trouble);
/* Names the inputs and these outputs. False after a refusal or a problem. */
bool builder_finish(builder *self, const int_list *outputs);
void builder_close(builder *self);
void builder_hash(builder *self, const void *bytes, size_t size);

/* Returns `condition`, or false if the builder has stopped. `reason` is a literal. */
bool require(builder *self, bool condition, const char *reason);

/* As NNRt is told it: a scalar has the shape [1]. `allows_dynamic` lets it have -1 where the file does. */
shape shape_of(const tfl_tensor *tensor, bool allows_dynamic);
bool is_constant(const builder *self, const step *node, int input);

/* These two only describe a tensor. */
operand describe_input(builder *self, const step *node, int input);
operand describe_output(builder *self, const step *node);
/* These add one to the model. `data` is NULL unless it is a constant, and is copied. */
operand add_operand(builder *self, operand wanted, const void *data);
operand add_input(builder *self, const step *node, int input);
/* As `add_input`, but even a constant is given at each run. */
operand add_fed_input(builder *self, const step *node, int input);
operand add_output(builder *self, const step *node);
operand add_numbers(builder *self, const int32_t *values, shape dims);
/* A constant input's values, which the caller frees; NULL if the builder has stopped. */
void *copy_constant(builder *self, const step *node, int input);

void add_parameter(builder *self, nn_code tag, nn_code type, const void *values, int count);
void add_operation(builder *self, nn_code operation, const operand *inputs, int count, operand output);

/* operators.c */
bool has_translation(int code);
/* After `resize_output` has accepted the node. */
void translate(builder *self, const step *node);
/* How many of its inputs, from the first, a translated node reads as it runs. */
int count_data_inputs(const step *node);

#endif
