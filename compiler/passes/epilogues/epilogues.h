// How a pointwise body becomes the epilogue of an op: its points are matched with the op's result,
// and it is printed as PTX for chunks of that.
#ifndef EPILOGUES_EPILOGUES_H
#define EPILOGUES_EPILOGUES_H

#include "compiler/ir/body.h"
#include "compiler/ir/ops.h"
#include "compiler/passes/edits.h"

typedef enum { PLACE_BATCH, PLACE_ROW, PLACE_COLUMN, PLACES } Place;

// A result as its kernel counts it. The dimensions of one place go from the outermost inwards.
typedef struct {
  const Tensor *tensor;
  bool is_single; // The kernel gives its elements one by one, and not in chunks.
  bool repeats;   // It has no rows, and the body's other points make them.
  int rank;
  struct {
    Place place;
    Sym size, stride;
  } dims[AOTP_MAX_RANK + 1];
} Result;

enum { BY_ROW = 1, BY_LANE = 2 }; // A lane is a column of a chunk.

typedef struct {
  unsigned varies;
  bool is_result;
  bool is_vector; // A load of a whole chunk.
  const BodyStrides
      *strides; // Of a load's index, or of a node that is computed from them; or NULL.
} NodeLayout;

typedef struct {
  const Body *body;
  const Result *result;
  int lanes;
  BodySpace space;
  // The dimensions of the space that make up each place, innermost first.
  int dims[PLACES][SPACE_RANK], counts[PLACES];
  NodeLayout *nodes;   // By id.
  BodyStrides *stores; // Of each one's index.
  bool overwrites;     // A store replaces the result, element by element.
} Layout;

// False unless the body reads each element of the result at one point of its own, and all else that
// varies by row in whole chunks or once for each. With no result, only the stores must be whole
// chunks.
bool layout_find(const Body *body, const Result *result, Layout *layout);

Sym layout_size(const Layout *layout, Place place);

// NULL if it would take too many arguments.
const Epilogue *epilogue_print(const Layout *layout);
// Makes the layout that of a quicker body, and prints it. It may add ops that compute parts ahead.
const Epilogue *epilogue_make(Builder *b, Layout *layout);

// Adds an op that runs the body, if that fits. Its first store gives the size of a chunk.
bool add_body(Builder *b, const Body *body);

// ---- channels_last.c ----

typedef struct {
  size_t reader;
  const Buffer *old;
  const Tensor *image;
} ChannelsLast;

// Makes the launch's body store a new image, channels-last, if only a convolution reads its own.
bool channels_last_store(const Edits *edits, const Use *written, size_t launch, Body *body,
                         ChannelsLast *change);
// Once that body has taken the launch's place.
void channels_last_read(const Edits *edits, ChannelsLast change);

// ---- squeeze.c ----

// Splits the points of a reduction with one plain store into `shape`, and then the reduced row.
bool body_space_of(const Body *body, const Sym *shape, int rank, BodySpace *space);
bool body_fills(const Body *body, const BodySpace *space, const Tensor *tensor); // Of that shape.

// ---- results.c ----

// A product as a linear layer: [images, outputs], [images, depth], [outputs, depth] and [outputs].
typedef struct {
  const Tensor *out, *input, *weight, *bias;
} Layer;

// False unless the op is a plain matmul, or a convolution of single pixels, with no epilogue.
bool layer_of(Program *program, const Op *op, Layer *layer);
// False for an op that takes no epilogue, or has one.
bool result_of(Syms *syms, const Op *op, Result *result);
Result convolution_result(Syms *syms, const ConvolutionOp *c);
Result layer_result(const Layer *layer); // It repeats.

#endif
