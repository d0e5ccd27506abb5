/* Inputs with an AIPP compiled in: what they take, and sending a dynamic one its frames and parameters. */
#include <stdio.h>

#include "../../kernels/numbers.h"
#include "ascend.h"

typedef struct frame_format {
  const char *name;
  uint8_t header_code; /* a header of parameters numbers them otherwise than the functions do */
  size_t half_bytes;   /* of a pixel */
} frame_format;

static const frame_format formats[] = {[ACL_NV12] = {"YUV420SP_U8", 1, 3},
                                       [ACL_XRGB] = {"XRGB8888_U8", 2, 8},
                                       [ACL_RGB] = {"RGB888_U8", 5, 6},
                                       [ACL_GREY] = {"YUV400_U8", 10, 2}};

/* The description has only the batch of such an input, so its shape is taken from before the AIPP was added.
 */
static tenon_status read_dynamic(ascend_model *model, ascend_port *port, const acl_aipp_info *info,
                                 tenon_report *report) {
  tenon_port *described = &port->described;
  TENON_TRY(ascend_read_dims(model, &info->gears[0].original, described, report));
  described->dtype = TENON_UINT8;
  described->layout = ascend_layout(info->original_format, described->rank);
  if (!described->layout || info->gear_count > ACL_MOST || port->parameter_index >= model->input_count)
    return REFUSE(TENON_UNSUPPORTED, "its input \"%s\" has a dynamic AIPP, but no image's shape",
                  described->name);
  port->item_count = 1;
  for (size_t i = 0; i < info->gear_count; i++) {
    const int64_t batch = info->gears[i].original.dims[0];
    if (batch != described->dims[0]) described->dims[0] = -1;
    if (batch > (int64_t)port->item_count) port->item_count = (size_t)batch;
  }
  port->parameters = model->api->aclmdlCreateAIPP(port->item_count);
  return port->parameters ? TENON_OK : tenon_out_of_memory(model->core, report);
}

/* Only the second form of the dims is that of the frames' bytes. */
static tenon_status read_static(ascend_model *model, size_t index, const acl_aipp_info *info,
                                tenon_report *report) {
  ascend_port *port = &model->ports[index];
  acl_dims dims = {0};
  port->frame_format = info->frame_format;
  TENON_TRY(CALL(aclmdlGetInputDimsV2, model->description, index, &dims));
  return ascend_read_dims(model, &dims, &port->described, report);
}

tenon_status ascend_read_aipp(ascend_model *model, size_t index, tenon_report *report) {
  ascend_port *port = &model->ports[index];
  TENON_TRY(CALL(aclmdlGetAippType, model->id, index, &port->aipp_kind, &port->parameter_index));
  port->is_hidden = port->aipp_kind == ACL_AIPP_PARAMETERS;
  if (port->aipp_kind != ACL_STATIC_AIPP && port->aipp_kind != ACL_DYNAMIC_AIPP) return TENON_OK;
  acl_aipp_info *info = calloc(1, sizeof *info);
  if (!info) return tenon_out_of_memory(model->core, report);
  tenon_status status = CALL(aclmdlGetFirstAippInfo, model->id, index, info);
  if (!status)
    status = port->aipp_kind == ACL_STATIC_AIPP ? read_static(model, index, info, report)
                                                : read_dynamic(model, port, info, report);
  free(info);
  return status;
}

void ascend_report_aipp(const ascend_model *model, const ascend_port *port, tenon_report *report) {
  const unsigned code = port->frame_format;
  if (port->aipp_kind == ACL_STATIC_AIPP)
    model->core->add_property(report, "aipp.format",
                              code && code < TENON_COUNT_OF(formats) ? formats[code].name : "unknown");
  if (port->aipp_kind != ACL_DYNAMIC_AIPP) return;
  /* The vendor's buffer is for the largest batch, whichever runs. */
  char bytes[24];
  snprintf(bytes, sizeof bytes, "%zu", port->capacity / port->item_count);
  model->core->add_property(report, "aipp.largestFrame", bytes);
  model->core->set_opaque(report);
}

/* A refusal is of something that this chip cannot do, since what none can do never gets here. */
static tenon_status check_accepted(const ascend_model *model, const ascend_port *port, int code,
                                   tenon_report *report) {
  if (!code) return TENON_OK;
  char what[256];
  snprintf(what, sizeof what, "The device did not take the Aipp of input \"%.128s\"", port->described.name);
  return ascend_explain(model->core, model->api, code,
                        code == ACL_BAD_PARAMETER ? TENON_UNSUPPORTED : TENON_BACKEND_FAILED, what, report);
}

/* These two return the first code that is not 0. */
static int set_shared(const acl_api *api, acl_aipp *all, unsigned format, const acl_aipp_header *header) {
  /* Only one bias applies to a format. The other is cleared, so that no chip can apply both. */
  static const uint8_t none[3];
  const uint8_t *out = format == ACL_NV12 ? none : header->output_bias,
                *in = format == ACL_NV12 ? header->input_bias : none;
  const int16_t *m = header->matrix;
  int code = api->aclmdlSetAIPPInputFormat(all, format);
  if (!code) code = api->aclmdlSetAIPPSrcImageSize(all, header->width, header->height);
  if (!code) code = api->aclmdlSetAIPPRbuvSwapSwitch(all, header->swaps_rb_uv);
  if (!code) code = api->aclmdlSetAIPPAxSwapSwitch(all, header->swaps_ax);
  return code ? code
              : api->aclmdlSetAIPPCscParams(all, header->converts_colours, m[0], m[1], m[2], m[3], m[4], m[5],
                                            m[6], m[7], m[8], out[0], out[1], out[2], in[0], in[1], in[2]);
}

static int set_item(const acl_api *api, acl_aipp *all, size_t item, const acl_aipp_record *record) {
  const int32_t *crop = record->crop, *pad = record->padding;
  const int16_t *mean = record->mean;
  float min[4], factor[4];
  for (size_t c = 0; c < 4; c++) {
    min[c] = float_from_half(record->min[c], TENON_FLOAT16);
    factor[c] = float_from_half(record->factor[c], TENON_FLOAT16);
  }
  int code = api->aclmdlSetAIPPCropParams(all, record->crops, crop[0], crop[1], crop[2], crop[3], item);
  if (!code) code = api->aclmdlSetAIPPPaddingParams(all, record->pads, pad[0], pad[1], pad[2], pad[3], item);
  if (!code) code = api->aclmdlSetAIPPDtcPixelMean(all, mean[0], mean[1], mean[2], mean[3], item);
  if (!code) code = api->aclmdlSetAIPPDtcPixelMin(all, min[0], min[1], min[2], min[3], item);
  return code ? code : api->aclmdlSetAIPPPixelVarReci(all, factor[0], factor[1], factor[2], factor[3], item);
}

/* An input with a dynamic AIPP is opaque. Its dims are those of the result. Its data is the vendor's
   parameters for dims[0] items, a u64 for each that says where its frame starts among the frames, and the
   frames. */
typedef struct parcel {
  const acl_aipp_header *header;
  const acl_aipp_record *records;
  const uint64_t *offsets;
  const uint8_t *frames;
  size_t count, frame_bytes;
  unsigned format;
} parcel;

static bool unpack(const tenon_value *input, parcel *self) {
  const size_t item_bytes = sizeof *self->records + sizeof *self->offsets;
  self->count = (size_t)input->dims[0];
  if (!self->count || input->size < sizeof *self->header ||
      (input->size - sizeof *self->header) / item_bytes < self->count)
    return false;
  const acl_aipp_header *header = self->header = input->data;
  self->records = (const acl_aipp_record *)(header + 1);
  self->offsets = (const uint64_t *)(self->records + self->count);
  self->frames = (const uint8_t *)(self->offsets + self->count);
  for (self->format = ACL_GREY; self->format && formats[self->format].header_code != header->format;)
    self->format--;
  if (!self->format || header->width < 1 || header->width > 4096 || header->height < 1 ||
      header->height > 4096)
    return false;
  self->frame_bytes = (size_t)header->width * (size_t)header->height * formats[self->format].half_bytes / 2;
  const size_t left = input->size - sizeof *header - self->count * item_bytes;
  for (size_t i = 0; i < self->count; i++)
    if (self->records[i].resizes || self->frame_bytes > left || self->offsets[i] > left - self->frame_bytes)
      return false;
  return true;
}

tenon_status ascend_send_frames(const ascend_model *model, const ascend_port *port, const tenon_value *input,
                                size_t rows, tenon_report *report) {
  parcel given;
  if (!unpack(input, &given))
    return REFUSE(TENON_INVALID_ARGUMENT, "Input \"%s\" was not given frames and parameters",
                  port->described.name);
  const size_t last = given.count - 1, size = given.frame_bytes;
  int code = set_shared(model->api, port->parameters, given.format, given.header);
  for (size_t item = 0; item < port->item_count && !code; item++)
    code = set_item(model->api, port->parameters, item, &given.records[item < last ? item : last]);
  if (!code)
    code = model->api->aclmdlSetInputAIPP(model->id, model->inputs, port->parameter_index, port->parameters);
  TENON_TRY(check_accepted(model, port, code, report));
  for (size_t item = 0; item < rows; item++)
    TENON_TRY(ascend_write(model, port, item * size, given.frames + given.offsets[item < last ? item : last],
                           size, report));
  return TENON_OK;
}
