/* A TEST DOUBLE of AscendCL: the types of its interface, as its reference manual gives them. */
#ifndef DOUBLE_ACL_TYPES_H
#define DOUBLE_ACL_TYPES_H

#include <stddef.h>
#include <stdint.h>

typedef int aclError;
typedef void *aclrtContext;
typedef struct aclDataBuffer aclDataBuffer;
typedef struct aclTensorDesc aclTensorDesc;
typedef struct aclmdlDataset aclmdlDataset;
typedef struct aclmdlDesc aclmdlDesc;
typedef struct aclmdlAIPP aclmdlAIPP;

typedef int aclDataType, aclFormat;
typedef enum { ACL_DEVICE, ACL_HOST } aclrtRunMode;
typedef enum { ACL_MEM_MALLOC_HUGE_FIRST } aclrtMemMallocPolicy;
typedef enum { ACL_MEMCPY_HOST_TO_DEVICE = 1, ACL_MEMCPY_DEVICE_TO_HOST } aclrtMemcpyKind;
typedef enum { ACL_YUV420SP_U8 = 1, ACL_XRGB8888_U8, ACL_RGB888_U8, ACL_YUV400_U8 } aclAippInputFormat;
typedef enum {
  ACL_DATA_WITHOUT_AIPP,
  ACL_DATA_WITH_STATIC_AIPP,
  ACL_DATA_WITH_DYNAMIC_AIPP,
  ACL_DYNAMIC_AIPP_NODE
} aclmdlInputAippType;

typedef struct {
  char name[128];
  size_t dimCount;
  int64_t dims[128];
} aclmdlIODims;

typedef struct {
  size_t batchCount;
  uint64_t batch[128];
} aclmdlBatch;

typedef struct {
  size_t hwCount;
  uint64_t hw[128][2];
} aclmdlHW;

typedef struct {
  aclAippInputFormat inputFormat;
  int32_t srcImageSizeW, srcImageSizeH;
  char settings[164]; /* a static AIPP's crop, colours and means, which this leaves as junk */
  aclFormat srcFormat;
  aclDataType srcDatatype;
  size_t srcDimNum, shapeCount;
  struct {
    aclmdlIODims srcDims;
    size_t srcSize;
    aclmdlIODims aippOutdims;
    size_t aippOutSize;
  } outDims[128];
  void *aippExtend;
} aclAippInfo;

#endif
