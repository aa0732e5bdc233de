// PyTorch's three fused attention calls. They share one kernel, and differ in where a causal
// diagonal lies and in the strides of their result.
#ifndef LOWER_ATTENTION_H
#define LOWER_ATTENTION_H

#include "compiler/lower/builder.h"

bool lower_flash_attention(Builder *b, Call *call);
bool lower_efficient_attention(Builder *b, Call *call);
bool lower_cudnn_attention(Builder *b, Call *call);

#endif
