// Reads one of Inductor's templates, whose blocks each sum a tile of a product in a loop. It runs
// the source once, on unknowns: the block, the places within its tiles and the loop's turn. Each is
// a BODY_CALL with no operands, whose `integer` is a variable of its own.
#ifndef TRITON_TILES_H
#define TRITON_TILES_H

#include "compiler/ir/triton/reader.h"

// Which way the places of a tl.arange run. It has none until a subscript gives it one.
typedef enum { LANES_LOOSE, LANES_DOWN, LANES_ACROSS, LANES_WAYS } LanesWay;

typedef struct {
  int64_t count;
  const BodyNode *places[LANES_WAYS];
} Lanes;

// A pointer that the loop advances has gone `distance` at the top of a turn, by `step` in each.
typedef struct {
  const BodyNode *distance;
  Sym step;
} Advance;

typedef struct Tiles {
  Sym grid[GRID_AXES];
  const BodyNode *blocks[GRID_AXES]; // The block's place in the grid.
  LIST(Lanes) lanes;
  LIST(Advance) advances;
  const BodyNode *turn;
  Sym turns;
  const BodyNode *dot; // The product of one turn's tiles, which are the loads a and b.
  const BodyNode *sum; // Of all turns'.
  Sym leaves;          // The kernel returns early if this holds; or NULL.
  LIST(Sym) formulas;  // By a node's id.
} Tiles;

// ---- tiles.c ----
void tiles_start(Reader *r);
// A new one, from 0 to below `count`, which may be NULL.
const BodyNode *tiles_unknown(Reader *r, Sym count);
// Of an integer or a truth value that depends on no load; otherwise NULL.
Sym tiles_formula(Reader *r, const BodyNode *node);
bool tiles_is_known(Sym formula);         // Not NULL, and free of unknowns.
bool tiles_is_zero(const BodyNode *node); // As a float.
// The only lanes of that way that the node depends on; or NULL.
const Lanes *tiles_lanes_in(const Reader *r, const BodyNode *node, LanesWay way);
bool tiles_turn(Reader *r, TritonValue *value, LanesWay way);
bool tiles_call(Reader *r, const TritonCall *call, TritonValue *result);

// ---- template.c ----
bool template_run(Reader *r, const Statement *statements, size_t count);

#endif
