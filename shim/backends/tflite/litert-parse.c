/* LiteRT parses a file into a model of its own, and refuses some things there that its interpreter runs. The
   interpreter is built from the same bytes later, so those things are hidden for as long as the parser looks.
   The bytes are this model's own copy. */
#include "fields.h"
#include "litert.h"

enum { LITERT_UNSUPPORTED = 5 };

typedef struct hidden {
  uint8_t *place;
  uint32_t size, value;
} hidden;

/* Zeroes a number until `litert_reveal`. */
static void hide(const tflite_model *model, flat *file, size_t at, uint32_t size, tenon_buffer *list) {
  hidden entry = {(uint8_t *)model->source.data + at, size, at ? (uint32_t)flat_read(file, at, size) : 0};
  if (entry.value && model->core->append(list, &entry, sizeof entry)) memset(entry.place, 0, size);
}

/* The parser verifies the file, but would miss a list that seems empty. */
static void hide_list(const tflite_model *model, flat *file, flat_table table, unsigned field,
                      size_t element_size, tenon_buffer *list) {
  flat_vector vector = flat_list(file, table, field, element_size);
  if (vector.count) hide(model, file, vector.start - 4, 4, list);
}

void litert_reveal(tenon_buffer *list) {
  for (size_t i = list->size / sizeof(hidden); i--;) {
    const hidden *entry = (const hidden *)list->data + i;
    memcpy(entry->place, &entry->value, entry->size);
  }
  free(list->data);
}

void litert_hide_signatures(const tflite_model *model, tenon_buffer *list) {
  flat file = tflite_bytes(model);
  hide_list(model, &file, flat_root(&file), MODEL_SIGNATURES, 4, list);
}

static void hide_in_subgraph(const tflite_model *model, flat *file, uint32_t index, tenon_buffer *list) {
  flat_vector tensors = list_in_subgraph(file, index, SUBGRAPH_TENSORS);
  for (uint32_t i = 0; i < tensors.count; i++) {
    flat_table tensor = flat_item(file, tensors, i);
    hide(model, file, flat_field(file, tensor, TENSOR_IS_VARIABLE), 1, list);
    hide_list(model, file, tensor, TENSOR_VARIANTS, 4, list);
    if (flat_list(file, tensor, TENSOR_SHAPE, 4).count <= LITERT_MAX_RANK) continue;
    hide_list(model, file, tensor, TENSOR_SHAPE, 4, list);
    hide_list(model, file, tensor, TENSOR_SIGNATURE, 4, list);
  }
  flat_vector operations = list_in_subgraph(file, index, SUBGRAPH_OPERATORS);
  for (uint32_t i = 0; i < operations.count; i++) {
    flat_table operation = flat_item(file, operations, i);
    hide_list(model, file, operation, OPERATOR_MUTATED_INPUTS, 1, list);
    hide_list(model, file, operation, OPERATOR_INTERMEDIATES, 4, list);
  }
}

tenon_status litert_parse(tflite_model *model, bool is_rewritten, tenon_report *report) {
  const litert_api *api = model->runtime->api;
  flat file = tflite_bytes(model);
  tenon_buffer list = {0};
  if (!is_rewritten || !model->uses_signatures) litert_hide_signatures(model, &list);
  for (uint32_t i = 0; !is_rewritten && i < model->subgraph_count; i++)
    hide_in_subgraph(model, &file, i, &list);
  int status = list.failed ? LITERT_NO_MEMORY
               : file.broken
                   ? 1
                   : api->CreateModelFromBuffer(model->environment, file.data, file.size, &model->file);
  litert_reveal(&list);
  return status == LITERT_UNSUPPORTED
             ? litert_check(model, status, TENON_UNSUPPORTED, "it has something that LiteRT cannot read",
                            report)
             : litert_check(model, status, TENON_INVALID_MODEL, "the file is damaged", report);
}
