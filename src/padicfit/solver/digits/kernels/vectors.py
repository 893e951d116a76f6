"""Instructions on vectors of 512 bits, which LLVM splits into whatever registers the processor has.

A vector is eight words or 32 lanes of 16 bits. Arrays are indexed by whole vectors, with no check of bounds.
"""

import numpy as np
from llvmlite import ir
from numba import types
from numba.core.cgutils import create_struct_proxy
from numba.extending import models, register_model

from padicfit.arithmetic.arrays import Array
from padicfit.compiled import Function, Typed, Untyped, helper, instruction

BITS, WORDS, LANES = 512, 8, 32
EACH_LANE = 0x0001_0001_0001_0001
_AS_WORDS, _AS_LANES = ir.VectorType(ir.IntType(64), WORDS), ir.VectorType(ir.IntType(16), LANES)


class _VectorType(types.Type):
    """Numba's name for a vector in a register."""


_VECTOR = _VectorType("Vector")
register_model(_VectorType)(lambda manager, kind: models.PrimitiveModel(manager, kind, _AS_WORDS))


def empty_vectors(count: int) -> Array:
    """Allocate vectors that each fill one cache line."""
    words = np.empty((count + 1) * WORDS, np.int64)
    return words[-words.ctypes.data // 8 % WORDS :][: count * WORDS]


def _address(call: tuple, unit: ir.Type) -> ir.Value:
    """Point into the array that is a call's first argument, at the index that is its second."""
    context, builder, signature, arguments = call
    start = create_struct_proxy(signature.args[0])(context, builder, arguments[0]).data
    address = builder.gep(builder.bitcast(start, unit.as_pointer()), [arguments[1]])
    return builder.bitcast(address, _AS_WORDS.as_pointer())


@instruction
def load(typing_context: object, array: types.Type, index: types.Type) -> Typed:
    """Return the vector at an index."""
    return _VECTOR(array, types.int64), lambda *call: call[1].load(_address(call, _AS_WORDS), align=1)


@instruction
def load_from(typing_context: object, array: Untyped, element: types.Type) -> Typed:
    """Return the vector that starts at any element of a contiguous array."""
    unit = ir.IntType(array.dtype.bitwidth)
    return _VECTOR(array, types.int64), lambda *call: call[1].load(_address(call, unit), align=1)


@instruction
def store(typing_context: object, array: types.Type, index: types.Type, vector: types.Type) -> Typed:
    """Put a vector at an index."""

    def generate(context: object, builder: ir.IRBuilder, signature: object, arguments: list) -> None:
        builder.store(arguments[2], _address((context, builder, signature, arguments), _AS_WORDS), align=1)

    return types.none(array, types.int64, vector), generate


@instruction
def broadcast(typing_context: object, word: types.Type) -> Typed:
    """Return the vector whose words all equal this one."""

    def generate(context: object, builder: ir.IRBuilder, signature: object, arguments: list) -> ir.Value:
        first = builder.insert_element(_AS_WORDS(None), arguments[0], ir.IntType(32)(0))
        return builder.shuffle_vector(first, first, ir.VectorType(ir.IntType(32), WORDS)(None))

    return _VECTOR(types.int64), generate


@helper
def in_lanes(value: int) -> object:
    """Return the vector whose lanes all equal the low 16 bits of a word."""
    return broadcast((value & 0xFFFF) * EACH_LANE)


@instruction
def is_zero(typing_context: object, vector: types.Type) -> Typed:
    """Tell whether no bit is set."""

    def generate(context: object, builder: ir.IRBuilder, signature: object, arguments: list) -> ir.Value:
        marks = builder.bitcast(builder.icmp_unsigned("!=", arguments[0], _AS_WORDS(None)), ir.IntType(WORDS))
        return builder.icmp_unsigned("==", marks, marks.type(0))

    return types.boolean(vector), generate


def _binary(shape: ir.VectorType, operation: Function) -> Function:
    def generate(context: object, builder: ir.IRBuilder, signature: object, arguments: list) -> ir.Value:
        a, b = (builder.bitcast(argument, shape) for argument in arguments)
        return builder.bitcast(operation(builder, a, b), _AS_WORDS)

    return instruction(lambda typing_context, a, b: (_VECTOR(a, b), generate))


add_words = _binary(_AS_WORDS, ir.IRBuilder.add)
and_words = _binary(_AS_WORDS, ir.IRBuilder.and_)
add_lanes = _binary(_AS_LANES, ir.IRBuilder.add)
subtract_lanes = _binary(_AS_LANES, ir.IRBuilder.sub)
larger_lanes = _binary(_AS_LANES, lambda ops, a, b: ops.select(ops.icmp_signed(">", a, b), a, b))
multiply_lanes = _binary(_AS_LANES, ir.IRBuilder.mul)
shift_lanes = _binary(_AS_LANES, ir.IRBuilder.lshr)
# All the bits of a lane are set where a <= b, taken without sign.
lanes_at_most = _binary(_AS_LANES, lambda ops, a, b: ops.sext(ops.icmp_unsigned("<=", a, b), _AS_LANES))
