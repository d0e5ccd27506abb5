/* Evaluates the expressions by which Reshape, Crop and Interp take sizes from their inputs' shapes. They are
   in prefix form, where brackets only separate, and "1h" is the second input's height. */
#include <stdio.h>

#include "rules.h"

#define LONGEST_TEXT 255
#define SEPARATORS "(),"

/* ncnn keeps integers apart from floats, which have 32 bits. */
typedef struct number {
  bool is_float;
  double value;
} number;

typedef struct evaluation {
  const layer_check *check;
  number stack[LONGEST_TEXT];
  size_t depth;
} evaluation;

/* Each of the words has a space on both sides. */
static bool is_among(const char *word, const char *words) {
  size_t length = strlen(word);
  for (const char *at = words + 1; (at = strstr(at, word)); at++)
    if (at[-1] == ' ' && at[length] == ' ') return true;
  return false;
}

static bool is_int(double value) { return value >= INT32_MIN && value <= INT32_MAX; }

/* The shim has no maths library, and ncnn has. */
static void *maths_function(const evaluation *self, const char *name) {
  char symbol[32];
  snprintf(symbol, sizeof symbol, "%sf", name);
  return self->check->context->core->symbol(self->check->context->library, symbol);
}

static bool call_unary(const evaluation *self, const char *name, double *value) {
  float (*function)(float) = (float (*)(float))maths_function(self, name);
  if (function) *value = function((float)*value);
  return function;
}

static bool call_binary(const evaluation *self, const char *name, double *a, double b) {
  float (*function)(float, float) = (float (*)(float, float))maths_function(self, name);
  if (function) *a = function((float)*a, (float)b);
  return function;
}

static bool apply_unary(const evaluation *self, const char *name, number *a) {
  double x = a->value;
  if (strcmp(name, "abs") == 0)
    a->value = x < 0 ? -x : x;
  else if (strcmp(name, "neg") == 0)
    a->value = -x;
  else if (strcmp(name, "sign") == 0)
    a->value = (x > 0) - (x < 0);
  else if (strcmp(name, "square") == 0)
    a->value = x * x;
  else if (is_among(name, " trunc ceil floor round ")) {
    if (a->is_float && !call_unary(self, name, &a->value)) return false;
    a->is_float = false;
  } else {
    bool is_root = strcmp(name, "rsqrt") == 0, is_reciprocal = strcmp(name, "reciprocal") == 0;
    if (!is_reciprocal && !call_unary(self, is_root ? "sqrt" : name, &a->value)) return false;
    if (is_root || is_reciprocal) a->value = 1 / a->value;
    a->is_float = true;
  }
  return true;
}

static bool apply_bitwise(const char *name, number *a, number b) {
  if (a->is_float || b.is_float) return false;
  int64_t x = (int64_t)a->value, y = (int64_t)b.value;
  if (strcmp(name, "and") == 0)
    x &= y;
  else if (strcmp(name, "or") == 0)
    x |= y;
  else if (strcmp(name, "xor") == 0)
    x ^= y;
  else if (y < 0 || y > 31)
    return false;
  else
    x = name[0] == 'l' ? x * (INT64_C(1) << y) : x >> y;
  a->value = (double)x;
  return true;
}

static bool apply_in_floats(const evaluation *self, const char *name, double *a, double b) {
  double x = *a;
  if (name[0] == '/') {
    *a = (float)(x / b);
    return !name[1] || call_unary(self, "floor", a);
  }
  if (strcmp(name, "logaddexp") == 0) {
    *a = x < b ? x - b : b - x;
    if (!call_unary(self, "exp", a) || !call_unary(self, "log1p", a)) return false;
    *a += x < b ? b : x;
    return true;
  }
  bool is_remainder = strcmp(name, "remainder") == 0;
  if (!call_binary(self, is_remainder ? "fmod" : name, a, b)) return false;
  if (is_remainder && x * b < 0) *a += b;
  return true;
}

static bool apply_binary(const evaluation *self, const char *name, number *a, number b) {
  if (is_among(name, " and or xor lshift rshift ")) return apply_bitwise(name, a, b);
  double x = a->value, y = b.value;
  a->is_float |= b.is_float;
  if (strcmp(name, "+") == 0)
    a->value = x + y;
  else if (strcmp(name, "-") == 0)
    a->value = x - y;
  else if (strcmp(name, "*") == 0)
    a->value = x * y;
  else if (strcmp(name, "max") == 0)
    a->value = x > y ? x : y;
  else if (strcmp(name, "min") == 0)
    a->value = x < y ? x : y;
  else if (strcmp(name, "//") == 0 && !a->is_float) {
    if (y == 0) return false;
    a->value = (double)((int64_t)x / (int64_t)y);
  } else {
    a->is_float = true;
    return apply_in_floats(self, name, &a->value, y);
  }
  return true;
}

static bool read_operand(const evaluation *self, const char *word, number *result) {
  if (word[0] >= '0' && word[0] <= '9' && word[1] && strchr("whdcn", word[1]) && !word[2]) {
    blob_shape shape = input_shape(self->check, (size_t)(word[0] - '0'));
    int64_t sizes[] = {shape.w, shape.h, shape.d, shape.c, shape.n};
    *result = (number){false, (double)sizes[strcspn("whdcn", word + 1)]};
    return shape.rank;
  }
  char *end;
  float value = strtof(word, &end);
  double whole = (double)strtoll(word, NULL, 10);
  *result = (float)whole == value ? (number){false, whole} : (number){true, value};
  return end != word;
}

static bool apply_word(evaluation *self, const char *word) {
  number result;
  if (is_among(word, " + - * / // max min atan2 fmod pow remainder logaddexp and or xor lshift rshift ")) {
    if (self->depth < 2) return false;
    result = self->stack[--self->depth];
    if (!apply_binary(self, word, &result, self->stack[--self->depth])) return false;
  } else if (is_among(word,
                      " abs neg sign square trunc ceil floor round acos acosh asin asinh atan atanh cos "
                      "cosh erf exp log log10 reciprocal rsqrt sin sinh sqrt tan tanh ")) {
    if (self->depth < 1) return false;
    result = self->stack[--self->depth];
    if (!apply_unary(self, word, &result)) return false;
  } else if (!read_operand(self, word, &result))
    return false;
  if (result.is_float) result.value = (float)result.value;
  self->stack[self->depth++] = result;
  return result.is_float || is_int(result.value);
}

static bool evaluate(evaluation *self, const char *text, size_t length) {
  char words[LONGEST_TEXT + 1];
  if (length > LONGEST_TEXT) return false;
  for (size_t i = 0; i < length; i++) words[i] = strchr(SEPARATORS, text[i]) ? 0 : text[i];
  words[length] = 0;
  for (size_t at = length; at--;)
    if (words[at] && (!at || !words[at - 1]) && !apply_word(self, words + at)) return false;
  for (size_t i = 0; i < self->depth; i++)
    if (!is_int(self->stack[i].value)) return false;
  return self->depth && self->depth <= MOST_EXPRESSION_VALUES;
}

bool evaluate_sizes(layer_check *check, const char *text, int64_t values[MOST_EXPRESSION_VALUES],
                    size_t *count) {
  evaluation self = {.check = check};
  size_t length = strcspn(text, text[-1] == '"' ? "\"" : " ");
  NEED(evaluate(&self, text, length), "shapes for which \"%.*s\" has a value", (int)length, text);
  for (*count = 0; self.depth;) values[(*count)++] = (int64_t)self.stack[--self.depth].value;
  return true;
}
