#include "report.h"

#include <errno.h>
#include <inttypes.h>
#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "buffer.h"
#include "capture.h"
#include "log.h"
#include "sharing.h"
#include "system.h"

tenon_status report_fail(tenon_report *report, tenon_status status, const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(report->error, sizeof report->error, format, arguments);
  va_end(arguments);
  return status;
}

tenon_status report_check(tenon_report *report) {
  if (report->text.failed || report->rules.failed)
    return report_fail(report, TENON_OUT_OF_MEMORY, "Out of memory while describing the model");
  if (report->malformed)
    return report_fail(report, TENON_BACKEND_FAILED, "The backend described a tensor that cannot exist");
  return TENON_OK;
}

void report_clear(tenon_report *report) {
  buffer_clear(&report->text);
  buffer_clear(&report->rules);
  report->graph_count = 0;
  report->malformed = false;
}

void report_free(tenon_report *report) {
  buffer_free(&report->text);
  buffer_free(&report->rules);
}

static size_t dtype_size(tenon_dtype dtype) {
  static const uint8_t sizes[TENON_DTYPE_COUNT] = {4, 8, 2, 2, 1, 2, 4, 8, 1, 2, 4, 8, 1, 0};
  return (unsigned)dtype < TENON_DTYPE_COUNT ? sizes[dtype] : 0;
}

static void add_version(tenon_report *report, const char *version) {
  buffer_json(&report->text, "{\"record\":\"version\",\"version\":", version);
  buffer_print(&report->text, "}\n");
}

/* A backend that was built against an earlier header has shorter structs, so `ours` starts as zeros. */
static void *widen(void *ours, size_t our_size, const void *theirs, size_t their_size) {
  return memcpy(ours, theirs, their_size < our_size ? their_size : our_size);
}

static void add_device(tenon_report *report, const tenon_device *given, size_t struct_size) {
  const tenon_device *device = widen(&(tenon_device){0}, sizeof *device, given, struct_size);
  tenon_buffer *text = &report->text;
  buffer_json(text, "{\"record\":\"device\",\"name\":", device->name);
  buffer_json(text, ",\"accelerator\":", device->accelerator);
  buffer_print(text, ",\"id\":%" PRIu32 ",\"type\":%" PRIu32 ",\"cores\":[", device->id, device->type);
  for (uint32_t i = 0; i < device->core_count; i++)
    buffer_print(text, "%s%" PRIu32, i ? "," : "", device->core_ids[i]);
  buffer_print(text, "]}\n");
}

static void add_graph(tenon_report *report, const char *name) {
  report->graph_count++;
  buffer_json(&report->text, "{\"record\":\"graph\",\"name\":", name ? name : "");
  buffer_print(&report->text, "}\n");
}

static void print_shape(tenon_buffer *text, const tenon_port *port) {
  buffer_print(text, ",\"shape\":[");
  for (int32_t i = 0; i < port->rank; i++)
    buffer_print(text, "%s%" PRId64, i ? "," : "", port->dims[i] < 0 ? -1 : port->dims[i]);
  buffer_print(text, "],\"dimNames\":[");
  for (int32_t i = 0; i < port->rank; i++) buffer_json(text, i ? "," : "", port->dim_names[i]);
  buffer_print(text, "]");
}

static void print_quantization(tenon_buffer *text, const char *before, double scale, int64_t zero_point) {
  char digits[40];
  snprintf(digits, sizeof digits, "%.17g", scale);
  char *comma = strchr(digits, ','); /* a vendor may have set the locale */
  if (comma) *comma = '.';
  buffer_print(text, "%s{\"scale\":%s,\"zeroPoint\":%" PRId64 "}", before, digits, zero_point);
}

static void add_port(tenon_report *report, bool is_output, const tenon_port *given, size_t struct_size) {
  const tenon_port *port = widen(&(tenon_port){0}, sizeof *port, given, struct_size);
  if (!report->graph_count || !port->name || port->rank > TENON_MAX_RANK || !isfinite(port->scale) ||
      (unsigned)port->dtype >= TENON_DTYPE_COUNT || port->kind < TENON_TENSOR || port->kind > TENON_MAP) {
    report->malformed = true;
    return;
  }
  port_rule rule = {.graph = report->graph_count - 1,
                    .is_output = is_output,
                    .optional = port->optional,
                    .resizable = port->resizable,
                    .packed = tenon_port_is_packed(port),
                    .element_size = dtype_size(port->dtype),
                    .rank = port->rank};
  memcpy(rule.dims, port->dims, sizeof rule.dims);
  buffer_append(&report->rules, &rule, sizeof rule);

  tenon_buffer *text = &report->text;
  buffer_json(text, "{\"record\":", is_output ? "output" : "input");
  buffer_json(text, ",\"name\":", port->name);
  buffer_json(text, ",\"layout\":", port->layout);
  buffer_print(text, ",\"kind\":%d,\"dtype\":%d,\"optional\":%s", port->kind, port->dtype,
               port->optional ? "true" : "false");
  if (port->zero_copy) buffer_print(text, ",\"zeroCopy\":true");
  if (port->resizable) buffer_print(text, ",\"resizable\":true");
  if (port->has_keys) buffer_print(text, ",\"keyDtype\":%d", port->key_dtype);
  if (port->rank >= 0) print_shape(text, port);
  if (port->scale != 0) print_quantization(text, ",\"quantization\":", port->scale, port->zero_point);
  buffer_print(text, "}\n");
}

static port_rule *last_port(tenon_report *report) {
  report->malformed |= !report->rules.size;
  return report->rules.size ? (port_rule *)(report->rules.data + report->rules.size) - 1 : NULL;
}

/* This starts a record that adds to the last port's, and returns that port, or NULL if there is none. */
static port_rule *extend_port(tenon_report *report) {
  port_rule *last = last_port(report);
  if (last) buffer_print(&report->text, "{\"record\":\"more\",");
  return last;
}

/* This does the same for what only an input can have. */
static port_rule *extend_input(tenon_report *report) {
  port_rule *last = extend_port(report);
  report->malformed |= last && last->is_output;
  return last;
}

static void set_batch_steps(tenon_report *report, const uint64_t *steps, size_t count) {
  if (!count || !extend_input(report)) return;
  buffer_print(&report->text, "\"batchSteps\":[");
  for (size_t i = 0; i < count; i++) buffer_print(&report->text, "%s%" PRIu64, i ? "," : "", steps[i]);
  buffer_print(&report->text, "]}\n");
}

static void set_opaque(tenon_report *report) {
  port_rule *rule = last_port(report);
  if (!rule) return;
  rule->is_opaque = true;
  report->malformed |= rule->is_output || rule->packed;
}

static void add_property(tenon_report *report, const char *key, const char *value) {
  if (!extend_port(report)) return;
  buffer_json(&report->text, "\"property\":{\"key\":", key ? key : "");
  buffer_json(&report->text, ",\"value\":", value ? value : "");
  buffer_print(&report->text, "}}\n");
}

static void set_default(tenon_report *report) {
  port_rule *rule = extend_input(report);
  if (!rule) return;
  rule->optional = true;
  buffer_print(&report->text, "\"hasDefault\":true}\n");
}

static void set_loose(tenon_report *report) {
  port_rule *rule = extend_input(report);
  if (!rule) return;
  if (rule->rank == 0) rule->rank = -1;
  buffer_print(&report->text, "\"isLoose\":true}\n");
}

static void add_alias(tenon_report *report, const char *name) {
  if (!name || !extend_port(report)) return;
  buffer_json(&report->text, "\"alias\":", name);
  buffer_print(&report->text, "}\n");
}

static void set_channel_quantization(tenon_report *report, uint32_t axis, const float *scales,
                                     const int64_t *zero_points, size_t count) {
  const port_rule *rule = extend_port(report);
  if (!rule) return;
  report->malformed |= !count || axis >= TENON_MAX_RANK || (rule->rank >= 0 && axis >= (uint32_t)rule->rank);
  buffer_print(&report->text, "\"channelQuantization\":{\"axis\":%" PRIu32 ",\"channels\":[", axis);
  for (size_t i = 0; i < count; i++) {
    report->malformed |= !isfinite(scales[i]);
    print_quantization(&report->text, i ? "," : "", scales[i], zero_points[i]);
  }
  buffer_print(&report->text, "]}}\n");
}

static void mark_graph(tenon_report *report, const char *mark) {
  report->malformed |= !report->graph_count;
  buffer_print(&report->text, "{\"record\":\"%s\"}\n", mark);
}

static void set_stateful(tenon_report *report) { mark_graph(report, "stateful"); }
static void set_fragile(tenon_report *report) { mark_graph(report, "fragile"); }

static void add_metadata(tenon_report *report, bool custom, const char *key, const char *value) {
  buffer_json(&report->text, "{\"record\":", custom ? "custom" : "metadata");
  buffer_json(&report->text, ",\"key\":", key ? key : "");
  buffer_json(&report->text, ",\"value\":", value ? value : "");
  buffer_print(&report->text, "}\n");
}

static bool read_file(const char *path, tenon_buffer *bytes) {
  int file = sys_file_open(path);
  if (file < 0) return false;
  uint8_t piece[16384];
  ptrdiff_t size;
  while ((size = sys_file_read(file, piece, sizeof piece)) > 0 && buffer_append(bytes, piece, (size_t)size))
    continue;
  int cause = size > 0 ? ENOMEM : errno;
  sys_file_close(file);
  errno = cause;
  return size == 0;
}

const tenon_core core_table = {
    .struct_size = sizeof(tenon_core),
    .fail = report_fail,
    .log = log_write,
    .quote = capture_quote,
    .open_library = sys_library_open,
    .symbol = sys_library_symbol,
    .library_path = sys_library_path,
    .dtype_size = dtype_size,
    .append = buffer_append,
    .join_shared = sharing_join,
    .offer_shared = sharing_offer,
    .leave_shared = sharing_leave,
    .add_version = add_version,
    .add_device = add_device,
    .add_metadata = add_metadata,
    .add_graph = add_graph,
    .set_stateful = set_stateful,
    .set_fragile = set_fragile,
    .add_port = add_port,
    .add_alias = add_alias,
    .set_channel_quantization = set_channel_quantization,
    .add_property = add_property,
    .set_default = set_default,
    .set_batch_steps = set_batch_steps,
    .set_loose = set_loose,
    .set_opaque = set_opaque,
    .read_file = read_file,
    .map_file = sys_file_map,
    .unmap_file = sys_file_unmap,
    .system_path = sys_path,
    .system_text = sys_text,
};
