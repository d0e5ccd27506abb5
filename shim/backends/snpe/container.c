/* A DLC file is a zip archive, whose directory comes last. SNPE gets only one that has it. */
#include "snpe.h"

enum { END_BYTES = 22, LONGEST_COMMENT = 0xffff, LOCATOR_BYTES = 20, WIDE_END_BYTES = 56 };

static uint64_t number_at(const uint8_t *bytes, size_t size) {
  uint64_t value = 0;
  while (size--) value = value << 8 | bytes[size];
  return value;
}

/* Whether the record at `end` leads to a directory. Qualcomm's tools write Zip64, which has a wider one
 * before it. */
static bool has_directory(const uint8_t *bytes, size_t end) {
  uint64_t size = number_at(bytes + end + 12, 4), start = number_at(bytes + end + 16, 4);
  if (end >= LOCATOR_BYTES + WIDE_END_BYTES && memcmp(bytes + end - LOCATOR_BYTES, "PK\6\7", 4) == 0) {
    uint64_t wide = number_at(bytes + end - LOCATOR_BYTES + 8, 8);
    if (wide > end - LOCATOR_BYTES - WIDE_END_BYTES || memcmp(bytes + wide, "PK\6\6", 4) != 0) return false;
    size = number_at(bytes + wide + 40, 8);
    start = number_at(bytes + wide + 48, 8);
  }
  return start < end && size <= end - start && memcmp(bytes + start, "PK\1\2", 4) == 0;
}

static bool is_whole(const uint8_t *bytes, size_t size) {
  for (size_t back = END_BYTES; back <= size && back <= END_BYTES + LONGEST_COMMENT; back++)
    if (memcmp(bytes + size - back, "PK\5\6", 4) == 0 && has_directory(bytes, size - back)) return true;
  return false;
}

tenon_status snpe_open_container(snpe_model *model, const tenon_file *file, tenon_report *report) {
  const snpe_api *api = model->api;
  if (file->size < 4 || memcmp(file->data, "PK\3\4", 4) != 0)
    return model->core->fail(report, TENON_INVALID_MODEL, "it is not a DLC file, which is a zip archive");
  if (!is_whole(file->data, file->size))
    return model->core->fail(report, TENON_INVALID_MODEL,
                             "the file is truncated or damaged: its %zu bytes do not end in a zip directory",
                             file->size);
  if (!(model->container = api->DlContainer_OpenBuffer(file->data, file->size)))
    return snpe_fail(api, TENON_INVALID_MODEL, "it is damaged, or is not a DLC file that this SNPE reads",
                     report);
  return snpe_own(model, model->container, api->DlContainer_Delete, "", report);
}
