// How a pointwise body becomes the epilogue of an op: its points are matched with the op's result,
// and it is printed as PTX for chunks of that.
#ifndef EPILOGUES_EPILOGUES_H
#define EPILOGUES_EPILOGUES_H

#include "compiler/ir/body.h"

typedef enum { PLACE_BATCH, PLACE_ROW, PLACE_COLUMN, PLACES } Place;

// A result as its kernel counts it. The dimensions of one place go from the outermost inwards.
typedef struct {
  const Tensor *tensor;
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
  aotp_dtype type; // Of the result.
  int lanes;
  BodySpace space;
  // The dimensions of the space that make up each place, innermost first.
  int dims[PLACES][SPACE_RANK], counts[PLACES];
  NodeLayout *nodes;   // By id.
  BodyStrides *stores; // Of each one's index.
  bool overwrites;     // A store replaces the result, element by element.
} Layout;

// False unless the body reads each element of the result at one point of its own, and all else that
// varies by row in whole chunks or once for each.
bool layout_find(const Body *body, const Result *result, Layout *layout);

// NULL if it would take too many arguments.
const Epilogue *epilogue_print(const Layout *layout);

#endif
