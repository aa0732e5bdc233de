// nn.EmbeddingBag. The results that only training needs are not computed.
#ifndef LOWER_EMBEDDING_BAG_H
#define LOWER_EMBEDDING_BAG_H

#include "compiler/lower/builder.h"

bool lower_embedding_bag(Builder *b, Call *call);

#endif
