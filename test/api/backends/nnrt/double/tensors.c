/* Descriptors, and tensors in shared memory. */
#define _GNU_SOURCE
#include <fcntl.h>
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

#include "nnrt.h"

#define LARGEST_BUFFER (1u << 30)
/* Sanitizers do not watch a mapping, so some of this follows each buffer. */
#define JUNK 0xa5
#define GUARD_SIZE 64

size_t type_size(unsigned type) {
  static const uint8_t sizes[] = {0, 1, 1, 2, 4, 8, 1, 2, 4, 8, 2, 4, 8};
  return sizes[type];
}

size_t shape_count(const shape *self) {
  size_t count = 1;
  for (size_t i = 0; i < self->rank; i++) count *= self->dims[i] > 0 ? (size_t)self->dims[i] : 0;
  return count;
}

bool same_shape(const shape *one, const shape *other) {
  return one->rank == other->rank && memcmp(one->dims, other->dims, one->rank * sizeof *one->dims) == 0;
}

bool shape_allows(const shape *declared, const shape *given) {
  if (declared->rank != given->rank) return false;
  for (size_t i = 0; i < given->rank; i++)
    if (given->dims[i] < 1 || (declared->dims[i] != -1 && declared->dims[i] != given->dims[i])) return false;
  return true;
}

static bool is_descriptor(const descriptor *self) {
  return double_is(self, "descriptor") || double_is(self, "tensor");
}

static bool has_size(const descriptor *self) {
  return self->shape.rank > 0 && (self->type || !shape_count(&self->shape));
}

static size_t byte_size(const descriptor *self) { return shape_count(&self->shape) * type_size(self->type); }

descriptor *descriptor_copy(const descriptor *original) {
  return memcpy(double_create("descriptor", sizeof *original), original, sizeof *original);
}

EXPORT descriptor *OH_NNTensorDesc_Create(void) {
  STEP(NULL);
  return descriptor_copy(&(descriptor){0});
}

EXPORT status OH_NNTensorDesc_Destroy(descriptor **self) {
  /* Not one that a tensor owns. */
  RULE(self && double_is(*self, "descriptor"), INVALID);
  double_destroy(*self);
  *self = NULL;
  return OK;
}

EXPORT status OH_NNTensorDesc_SetName(descriptor *self, const char *name) {
  STEP(INVALID);
  RULE(is_descriptor(self) && name, INVALID);
  snprintf(self->name, sizeof self->name, "%s", name);
  return OK;
}

EXPORT status OH_NNTensorDesc_GetName(const descriptor *self, const char **name) {
  STEP(INVALID);
  RULE(is_descriptor(self) && name && *name == NULL, INVALID);
  *name = self->name;
  return OK;
}

EXPORT status OH_NNTensorDesc_SetDataType(descriptor *self, unsigned type) {
  STEP(INVALID);
  RULE(is_descriptor(self) && type <= FLOAT64, INVALID);
  self->type = type;
  return OK;
}

EXPORT status OH_NNTensorDesc_GetDataType(const descriptor *self, unsigned *type) {
  STEP(INVALID);
  RULE(is_descriptor(self) && type, INVALID);
  *type = self->type;
  return OK;
}

EXPORT status OH_NNTensorDesc_SetFormat(descriptor *self, unsigned format) {
  STEP(INVALID);
  RULE(is_descriptor(self) && format <= ANY_FORMAT, INVALID);
  self->format = format;
  return OK;
}

EXPORT status OH_NNTensorDesc_GetFormat(const descriptor *self, unsigned *format) {
  STEP(INVALID);
  RULE(is_descriptor(self) && format, INVALID);
  *format = self->format;
  return OK;
}

EXPORT status OH_NNTensorDesc_SetShape(descriptor *self, const int32_t *dims, size_t rank) {
  STEP(INVALID);
  RULE(is_descriptor(self) && dims && rank > 0 && rank <= MOST_RANK, INVALID);
  self->shape.rank = rank;
  memmove(self->shape.dims, dims, rank * sizeof *dims);
  return OK;
}

EXPORT status OH_NNTensorDesc_GetShape(const descriptor *self, int32_t **dims, size_t *rank) {
  STEP(INVALID);
  RULE(is_descriptor(self) && dims && *dims == NULL && rank, INVALID);
  *rank = self->shape.rank;
  *dims = *rank ? (int32_t *)self->shape.dims : NULL;
  return OK;
}

EXPORT status OH_NNTensorDesc_GetElementCount(const descriptor *self, size_t *count) {
  STEP(INVALID);
  RULE(is_descriptor(self) && count && self->shape.rank > 0, INVALID);
  *count = shape_count(&self->shape);
  return *count ? OK : DYNAMIC_SHAPE;
}

/* With an open dimension this succeeds, and gives 0. */
EXPORT status OH_NNTensorDesc_GetByteSize(const descriptor *self, size_t *size) {
  STEP(INVALID);
  RULE(is_descriptor(self) && size && has_size(self), INVALID);
  *size = byte_size(self);
  return OK;
}

static size_t mapped_size(const tensor *self) { return self->size + (self->owns_fd ? GUARD_SIZE : 0); }

static tensor *map(tensor wanted) {
  wanted.data =
      mmap(NULL, mapped_size(&wanted), PROT_READ | PROT_WRITE, MAP_SHARED, wanted.fd, (off_t)wanted.offset);
  if (wanted.data == MAP_FAILED) return NULL;
  if (wanted.owns_fd) memset(wanted.data, JUNK, mapped_size(&wanted));
  return memcpy(double_create("tensor", sizeof wanted), &wanted, sizeof wanted);
}

static tensor *allocate(size_t device, const descriptor *described, size_t size) {
  if (size > (size_t)double_setting("largest_buffer", LARGEST_BUFFER)) return NULL;
  FILE *file = tmpfile();
  int fd = file ? fcntl(fileno(file), F_DUPFD_CLOEXEC, 0) : -1;
  if (fd < 0 || ftruncate(fd, (off_t)(size + GUARD_SIZE)) != 0 || fclose(file)) abort();
  tensor *self = map((tensor){*described, device_position(device), fd, .owns_fd = true, .size = size});
  if (!self) close(fd);
  return self;
}

EXPORT tensor *OH_NNTensor_Create(size_t device, descriptor *described) {
  STEP(NULL);
  RULE(device_position(device) >= 0 && is_descriptor(described), NULL);
  RULE(has_size(described) && byte_size(described) > 0, NULL);
  return allocate(device, described, byte_size(described));
}

EXPORT tensor *OH_NNTensor_CreateWithSize(size_t device, descriptor *described, size_t size) {
  STEP(NULL);
  RULE(device_position(device) >= 0 && is_descriptor(described), NULL);
  RULE(has_size(described) && size > 0 && size >= byte_size(described), NULL);
  return allocate(device, described, size);
}

EXPORT tensor *OH_NNTensor_CreateWithFd(size_t device, descriptor *described, int fd, size_t size,
                                        size_t offset) {
  STEP(NULL);
  RULE(device_position(device) >= 0 && is_descriptor(described) && has_size(described), NULL);
  RULE(fd >= 0 && size > 0 && size >= offset && size - offset >= byte_size(described), NULL);
  return map((tensor){*described, device_position(device), fd, .size = size, .offset = offset});
}

static bool guard_is_whole(const tensor *self) {
  for (size_t i = self->size; i < mapped_size(self); i++)
    if (self->data[i] != JUNK) return false;
  return true;
}

bool tensor_is_sound(const tensor *self) {
  RULE(double_is(self, "tensor") && guard_is_whole(self), false);
  RULE(has_size(&self->descriptor) && self->size - self->offset >= byte_size(&self->descriptor), false);
  return true;
}

EXPORT status OH_NNTensor_Destroy(tensor **self) {
  RULE(self && double_is(*self, "tensor") && guard_is_whole(*self), INVALID);
  munmap((*self)->data, mapped_size(*self));
  if ((*self)->owns_fd) close((*self)->fd);
  double_destroy(*self);
  *self = NULL;
  return OK;
}

EXPORT descriptor *OH_NNTensor_GetTensorDesc(const tensor *self) {
  STEP(NULL);
  RULE(double_is(self, "tensor"), NULL);
  return (descriptor *)&self->descriptor;
}

EXPORT void *OH_NNTensor_GetDataBuffer(const tensor *self) {
  STEP(NULL);
  RULE(double_is(self, "tensor"), NULL);
  return self->data;
}

EXPORT status OH_NNTensor_GetSize(const tensor *self, size_t *size) {
  STEP(INVALID);
  RULE(double_is(self, "tensor") && size, INVALID);
  *size = self->size;
  return OK;
}

EXPORT status OH_NNTensor_GetFd(const tensor *self, int *fd) {
  STEP(INVALID);
  RULE(double_is(self, "tensor") && fd, INVALID);
  *fd = self->fd;
  return OK;
}

EXPORT status OH_NNTensor_GetOffset(const tensor *self, size_t *offset) {
  STEP(INVALID);
  RULE(double_is(self, "tensor") && offset, INVALID);
  *offset = self->offset;
  return OK;
}
