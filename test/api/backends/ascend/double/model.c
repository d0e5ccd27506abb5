/* A TEST DOUBLE of AscendCL: loading a model, and working out what the compiler would have stored. */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

#include "double.h"

enum { MOST_MODELS = 256, HEADER = 256, TABLE = 8 + 2 * 24 };

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static model *models[MOST_MODELS];
static uint32_t last_id;

model *find_model(uint32_t id) {
  pthread_mutex_lock(&lock);
  model *self = models[id % MOST_MODELS];
  pthread_mutex_unlock(&lock);
  return self && self->id == id && self->context == thread_context() ? self : NULL;
}

void set_shape(network_tensor *tensor, const shape *from) {
  tensor->rank = from->rank;
  memcpy(tensor->dims, from->dims, sizeof from->dims);
}

shape shape_of(const network_tensor *tensor) {
  shape result = {.rank = tensor->rank};
  memcpy(result.dims, tensor->dims, sizeof result.dims);
  return result;
}

void write_dims(aclmdlIODims *to, const shape *from) {
  memset(to, JUNK, sizeof *to);
  to->name[0] = 0;
  to->dimCount = from->rank;
  memcpy(to->dims, from->dims, from->rank * sizeof *from->dims);
}

/* By ONNX's number. */
static const aclDataType types[] = {-1, 0, 4, 2, 7, 6, 3, 9, 13, 12, 1, 11, 8, 10, 16, 17, 27};

static shape stated_shape(const model *self, size_t source) {
  shape result = {.rank = (size_t)self->defined.inputs[source].rank};
  memcpy(result.dims, self->defined.inputs[source].dims, sizeof result.dims);
  return result;
}

/* Runs the network on zeros to find its outputs' shapes in a gear. */
static bool try_gear(model *self, size_t gear) {
  network *net = &self->net;
  for (size_t i = 0, next = 0; i < net->input_count; i++) {
    shape *each = &self->input_shapes[gear][i];
    *each = stated_shape(self, i);
    if (self->defined.shaping != BY_DIMS) next = 0;
    for (size_t axis = 0; axis < each->rank; axis++)
      if (each->dims[axis] < 0) each->dims[axis] = self->defined.gears[gear][next++];
    set_shape(&net->inputs[i], each);
    net->inputs[i].data = calloc(network_bytes(&net->inputs[i]) + 1, 1);
  }
  const bool has_run = network_run(net);
  for (size_t i = 0; i < net->output_count; i++) self->output_shapes[gear][i] = shape_of(&net->outputs[i]);
  for (size_t i = 0; i < net->input_count; i++) free(net->inputs[i].data);
  return has_run;
}

static size_t bytes_in(network_tensor tensor, const shape *dims) {
  set_shape(&tensor, dims);
  return network_bytes(&tensor);
}

static size_t input_bytes(const model *self, size_t gear) {
  size_t total = 0;
  for (size_t i = 0; i < self->net.input_count; i++)
    total += bytes_in(self->net.inputs[i], &self->input_shapes[gear][i]);
  return total;
}

static void add_hidden(model *self, const char *name, aclDataType type, size_t count, size_t size) {
  port *added = &self->inputs[self->input_count++];
  *added = (port){.type = type, .format = ND, .size = size, .stated = {1, {(int64_t)count}}, .source = -1};
  added->as_bytes = added->stated;
  snprintf(added->name, sizeof added->name, "%s", name);
}

/* With an AIPP, an input becomes NHWC bytes. A static one that states no size takes the network's. */
static void add_aipp(model *self, port *input) {
  const frame_settings *frame = &self->defined.inputs[input->source].frame;
  const int64_t *open = input->stated.dims, *most = self->input_shapes[self->largest][input->source].dims;
  const int h = input->format == NHWC ? 1 : 2;
  const int64_t batch = open[0], height = frame->height ? frame->height : open[h],
                width = frame->width ? frame->width : open[h + 1];
  input->type = UINT8;
  input->format = NHWC;
  if (input->aipp == ACL_DATA_WITH_DYNAMIC_AIPP) {
    input->stated = input->as_bytes = (shape){4, {batch, -1, -1, -1}};
    input->size = (size_t)self->defined.inputs[input->source].most_frame_bytes;
    /* No document says where this goes, so it goes where it is most in the way. */
    char name[64] = "ascend_dynamic_aipp_data";
    if (input->source > 0) snprintf(name, sizeof name, "ascend_dynamic_aipp_data_aipp_%d", input->source);
    add_hidden(self, name, UINT8, 64 + 96 * (size_t)most[0], 64 + 96 * (size_t)most[0]);
    input[1].aipp = ACL_DYNAMIC_AIPP_NODE;
    return;
  }
  const bool is_planar = frame->format == ACL_YUV420SP_U8;
  const int64_t channels = is_planar ? 3 : (int64_t)frame_size(frame->format, 1, 1);
  const int64_t rows = is_planar && height > 0 ? height * 3 / 2 : height;
  input->size = (size_t)(batch > 0 ? batch : most[0]) *
                frame_size(frame->format, width > 0 ? width : most[h + 1], height > 0 ? height : most[h]);
  input->stated = (shape){4, {batch, height, width, channels}};
  input->as_bytes = (shape){4, {batch, rows, width, is_planar ? 1 : channels}};
}

static bool compile(model *self) {
  const definition *defined = &self->defined;
  const network *net = &self->net;
  const bool is_open = defined->shaping == OPEN;
  for (size_t i = 0; i < net->output_count; i++) self->outputs[i].stated = shape_of(&net->outputs[i]);
  for (size_t gear = 0; !is_open && gear < (defined->shaping == FIXED ? 1 : (size_t)defined->gear_count);
       gear++) {
    if (!try_gear(self, gear)) return false;
    if (input_bytes(self, gear) > input_bytes(self, self->largest)) self->largest = gear;
  }
  self->gear = self->largest;
  for (size_t i = 0; i < net->input_count; i++) {
    port *input = &self->inputs[self->input_count++];
    *input = (port){.type = types[net->inputs[i].type],
                    .format = (aclFormat)defined->inputs[i].format,
                    .stated = stated_shape(self, i),
                    .aipp = (aclmdlInputAippType)defined->inputs[i].aipp,
                    .source = (int)i};
    snprintf(input->name, sizeof input->name, "%s", net->inputs[i].name);
    if (!is_open) input->as_bytes = input->stated;
    if (!is_open) input->size = bytes_in(net->inputs[i], &self->input_shapes[self->largest][i]);
    if (input->aipp) add_aipp(self, input);
  }
  if (defined->shaping != FIXED && !is_open) add_hidden(self, "ascend_mbatch_shape_data", INT64, 8, 64);
  for (size_t i = 0; i < net->output_count; i++) {
    port *output = &self->outputs[i];
    snprintf(output->name, sizeof output->name, "/layer.%zu/Node:0:%.128s", i, net->outputs[i].name);
    output->type = types[net->outputs[i].type];
    output->format = (aclFormat)defined->output_format;
    if (!is_open) output->stated = self->output_shapes[self->largest][i];
    output->size = is_open ? (size_t)defined->output_bytes : bytes_in(net->outputs[i], &output->stated);
  }
  return true;
}

static uint64_t number_at(const uint8_t *bytes, size_t offset) {
  uint64_t value;
  return memcpy(&value, bytes + offset, sizeof value), value;
}

static aclError load(const uint8_t *file, size_t size, bool is_borrowed, uint32_t *id) {
  /* The header is the caller's to check, since some releases read it before they know that it is there. */
  RULE(size > HEADER && memcmp(file, "IMOD", 4) == 0 && number_at(file, 184) == size - HEADER, BAD_FILE);
  const size_t start = HEADER + TABLE + sizeof(definition);
  REFUSE_IF(size <= start || number_at(file, HEADER) != 2 || number_at(file, HEADER + 48) != size - start,
            BAD_FILE, "E19999: the partition table is wrong");
  REFUSE_IF(strncmp((const char *)file + 160, "Ascend310", 9) != 0, 545001,
            "E19999: the model is for another SoC");
  model *self = double_create("model", sizeof *self);
  memcpy(&self->defined, file + HEADER + TABLE, sizeof self->defined);
  const bool is_parsed = network_open(&self->net, file + start, size - start);
  if (!is_parsed || !compile(self)) {
    if (is_parsed) network_close(&self->net);
    double_destroy(self);
    return refusal(545001, "E19999: the graph cannot be parsed");
  }
  if (is_borrowed) self->file = file;
  count_user(self->context = thread_context(), 1);
  pthread_mutex_lock(&lock);
  while (models[++last_id % MOST_MODELS]) {
  }
  models[(*id = self->id = last_id) % MOST_MODELS] = self;
  pthread_mutex_unlock(&lock);
  return 0;
}

EXPORT aclError aclmdlLoadFromMem(const void *bytes, size_t size, uint32_t *id) {
  STEP(545001);
  RULE(is_initialised() && thread_context(), NO_CONTEXT);
  RULE(!ON_BOARD || device_bytes(bytes, size), INVALID);
  return load(bytes, size, true, id);
}

EXPORT aclError aclmdlLoadFromFile(const char *path, uint32_t *id) {
  STEP(545001);
  RULE(is_initialised() && thread_context(), NO_CONTEXT);
  FILE *file = fopen(path, "rb");
  if (!file) return 145002;
  fseek(file, 0, SEEK_END);
  const size_t size = (size_t)ftell(file);
  uint8_t *bytes = malloc(size + 1);
  rewind(file);
  const aclError result = fread(bytes, 1, size, file) == size ? load(bytes, size, false, id) : 145002;
  fclose(file);
  free(bytes);
  return result;
}

EXPORT aclError aclmdlUnload(uint32_t id) {
  STEP(545009);
  model *self = find_model(id);
  RULE(self && !self->is_running, INVALID);
  RULE(!self->file || memcmp(self->file, "IMOD", 4) == 0, INVALID);
  pthread_mutex_lock(&lock);
  models[id % MOST_MODELS] = NULL;
  pthread_mutex_unlock(&lock);
  count_user(self->context, -1);
  network_close(&self->net);
  double_destroy(self);
  return 0;
}
