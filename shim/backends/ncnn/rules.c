/* Finds a type's rule, and has what several rules share. */
#include "rules.h"

#include <stdarg.h>
#include <stdio.h>

static const char *const ELEMENTWISE[] = {
    "AbsVal",  "BNLL",        "CELU",      "Clip",  "DeepCopy", "Dropout",   "ELU",     "Erf",  "Exp",
    "GELU",    "HardSigmoid", "HardSwish", "Log",   "Mish",     "Power",     "ReLU",    "SELU", "Shrink",
    "Sigmoid", "Softplus",    "Split",     "Swish", "TanH",     "Threshold", "UnaryOp",
};

const layer_rule *find_layer_rule(const char *type) {
  static const layer_rule elementwise = {"", NULL, 1, RULE_KEEPS_SHAPE};
  static const layer_rule *const tables[] = {ncnn_window_rules, ncnn_channel_rules, ncnn_product_rules,
                                             ncnn_arranging_rules, ncnn_detection_rules};
  for (size_t i = 0; i < TENON_COUNT_OF(ELEMENTWISE); i++)
    if (strcmp(ELEMENTWISE[i], type) == 0) return &elementwise;
  for (size_t i = 0; i < TENON_COUNT_OF(tables); i++)
    for (const layer_rule *rule = tables[i]; rule->type; rule++)
      if (strcmp(rule->type, type) == 0) return rule;
  return NULL;
}

bool layer_needs(layer_check *check, const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(check->need, sizeof check->need, format, arguments);
  va_end(arguments);
  return false;
}

/* A layer takes interleaving to be along its own outermost axis, which a blob of lower rank does not have. */
bool passes_for_rank(layer_check *check, const blob_shape *shape, int rank) {
  bool passes = shape->rank < rank ? !is_interleaved(check, shape)
                                   : (rank > 3 || shape->d == 1) && (rank > 2 || shape->c == 1);
  NEED(passes, "%d dimensions", rank + 1);
  return true;
}

/* ncnn gives a vector's one axis whatever is asked for. */
bool resolve_axis(layer_check *check, const blob_shape *shape, int64_t *axis) {
  int64_t given = *axis;
  *axis = given < 0 ? given + shape->rank : shape->rank == 1 && given < 4 ? 0 : given;
  NEED(*axis >= 0 && *axis < shape->rank, "at least %lld dimensions", given < 0 ? 1LL - given : given + 2LL);
  return true;
}
