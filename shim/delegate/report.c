/* Says which nodes went where, as JSON. */
#define _POSIX_C_SOURCE 200809L
#include <stdio.h>

#include "delegate.h"

/* By their codes, each followed by a space. */
static const char OPERATORS[] =
    "ADD AVERAGE_POOL_2D CONCATENATION CONV_2D DEPTHWISE_CONV_2D DEPTH_TO_SPACE DEQUANTIZE "
    "EMBEDDING_LOOKUP FLOOR FULLY_CONNECTED HASHTABLE_LOOKUP L2_NORMALIZATION L2_POOL_2D "
    "LOCAL_RESPONSE_NORMALIZATION LOGISTIC LSH_PROJECTION LSTM MAX_POOL_2D MUL RELU RELU_N1_TO_1 RELU6 "
    "RESHAPE RESIZE_BILINEAR RNN SOFTMAX SPACE_TO_DEPTH SVDF TANH CONCAT_EMBEDDINGS SKIP_GRAM CALL CUSTOM "
    "EMBEDDING_LOOKUP_SPARSE PAD UNIDIRECTIONAL_SEQUENCE_RNN GATHER BATCH_TO_SPACE_ND SPACE_TO_BATCH_ND "
    "TRANSPOSE MEAN SUB DIV SQUEEZE UNIDIRECTIONAL_SEQUENCE_LSTM STRIDED_SLICE BIDIRECTIONAL_SEQUENCE_RNN "
    "EXP TOPK_V2 SPLIT LOG_SOFTMAX DELEGATE BIDIRECTIONAL_SEQUENCE_LSTM CAST PRELU MAXIMUM ARG_MAX "
    "MINIMUM LESS NEG PADV2 GREATER GREATER_EQUAL LESS_EQUAL SELECT SLICE SIN TRANSPOSE_CONV "
    "SPARSE_TO_DENSE TILE EXPAND_DIMS EQUAL NOT_EQUAL LOG SUM SQRT RSQRT SHAPE POW ARG_MIN FAKE_QUANT "
    "REDUCE_PROD REDUCE_MAX PACK LOGICAL_OR ONE_HOT LOGICAL_AND LOGICAL_NOT UNPACK REDUCE_MIN FLOOR_DIV "
    "REDUCE_ANY SQUARE ZEROS_LIKE FILL FLOOR_MOD RANGE RESIZE_NEAREST_NEIGHBOR LEAKY_RELU "
    "SQUARED_DIFFERENCE MIRROR_PAD ABS SPLIT_V UNIQUE CEIL REVERSE_V2 ADD_N GATHER_ND COS WHERE RANK ELU "
    "REVERSE_SEQUENCE MATRIX_DIAG QUANTIZE MATRIX_SET_DIAG ROUND HARD_SWISH IF WHILE "
    "NON_MAX_SUPPRESSION_V4 NON_MAX_SUPPRESSION_V5 SCATTER_ND SELECT_V2 DENSIFY SEGMENT_SUM BATCH_MATMUL "
    "PLACEHOLDER_FOR_GREATER_OP_CODES CUMSUM CALL_ONCE BROADCAST_TO RFFT2D CONV_3D IMAG REAL COMPLEX_ABS "
    "HASHTABLE HASHTABLE_FIND HASHTABLE_IMPORT HASHTABLE_SIZE REDUCE_ALL CONV_3D_TRANSPOSE VAR_HANDLE "
    "READ_VARIABLE ASSIGN_VARIABLE BROADCAST_ARGS RANDOM_STANDARD_NORMAL BUCKETIZE RANDOM_UNIFORM "
    "MULTINOMIAL GELU DYNAMIC_UPDATE_SLICE RELU_0_TO_1 UNSORTED_SEGMENT_PROD UNSORTED_SEGMENT_MAX "
    "UNSORTED_SEGMENT_SUM ATAN2 UNSORTED_SEGMENT_MIN SIGN BITCAST BITWISE_XOR RIGHT_SHIFT ";

/* What became of one subgraph's nodes, the last time that they were offered. */
typedef struct account {
  struct account *next;
  const tfl_context *context; /* only compared */
  char *nodes;                /* each after a comma */
} account;

static void print_text(FILE *json, const char *text) {
  fputc('"', json);
  for (const unsigned char *at = (const unsigned char *)text; *at; at++)
    fprintf(json, *at < ' ' || *at == '"' || *at == '\\' ? "\\u%04x" : "%c", *at);
  fputc('"', json);
}

static void print_operator(FILE *json, const step *node) {
  const char *name = OPERATORS;
  for (int code = 0; code < node->code && *name; code++) name = strchr(name, ' ') + 1;
  if ((node->code == OP_CUSTOM || node->code == OP_DELEGATE) && node->custom_name)
    print_text(json, node->custom_name);
  else if (*name)
    fprintf(json, "\"%.*s\"", (int)strcspn(name, " "), name);
  else
    fprintf(json, "\"operator %d\"", node->code);
}

static bool close_whole(FILE *json) {
  bool is_whole = !ferror(json);
  return fclose(json) == 0 && is_whole;
}

bool record_steps(delegate *self, const tfl_context *context) {
  account **link = &self->accounts;
  int subgraph = 0;
  for (; *link && (*link)->context != context; subgraph++) link = &(*link)->next;
  if (!*link && !(*link = calloc(1, sizeof **link))) return false;
  size_t size;
  free((*link)->nodes);
  **link = (account){(*link)->next, context, NULL};
  FILE *json = open_memstream(&(*link)->nodes, &size);
  if (!json) return false;
  for (const step *node = self->steps; node < self->steps + self->step_count; node++) {
    fprintf(json, ",{\"subgraph\":%d,\"index\":%d,\"operator\":", subgraph, node->index);
    print_operator(json, node);
    if (node->reason)
      fprintf(json, ",\"reason\":\"%s\"}", node->reason);
    else
      fprintf(json, ",\"partition\":%d}", node->partition);
  }
  return close_whole(json);
}

static void free_accounts(delegate *self) {
  for (account *next; self->accounts; self->accounts = next) {
    next = self->accounts->next;
    free(self->accounts->nodes);
    free(self->accounts);
  }
}

void free_report(delegate *self) {
  free_accounts(self);
  free(self->report);
  self->report = NULL;
}

/* Of the subgraphs offered since the last call. The text lasts until the next; NULL if memory ran out. */
TENON_EXPORT const char *tenon_delegate_report(tfl_delegate *base) {
  static const char *const accelerators[] = {"npu", "cpu", "gpu", "npu"};
  delegate *self = base->data;
  size_t size;
  bool is_first = true;
  free(self->report);
  self->report = NULL;
  FILE *json = open_memstream(&self->report, &size);
  if (!json) return NULL;
  fprintf(json, "{\"accelerator\":\"%s\",\"device\":", accelerators[self->device_type]);
  print_text(json, self->device_name);
  fputs(",\"nodes\":[", json);
  for (const account *each = self->accounts; each; each = each->next) {
    if (!each->nodes || !each->nodes[0]) continue;
    fputs(each->nodes + is_first, json);
    is_first = false;
  }
  fputs("]}", json);
  free_accounts(self);
  return close_whole(json) ? self->report : NULL;
}
