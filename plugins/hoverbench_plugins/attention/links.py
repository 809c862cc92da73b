"""What the network reads of one placement. Lengths are in cells, a drone's share of the area."""

import math
from typing import NamedTuple

import numpy as np

import hoverbench as hb

USER_FEATURES, CONTEXT = 12, 5
# How a drone relates to a user. Each gives a direction and a weight.
_SERVES, _DISTURBS, _OWN, _AROUND, RELATIONS = range(5)
_X, _Y, _MASS, PARTS = range(4)
_NUDGE_CELLS, _STEEPEST = 0.004, 12.0


class View(NamedTuple):
    users: hb.Array  # (B, USER_FEATURES, N)
    links: hb.Array  # (B, RELATIONS, U x PARTS, N)
    drones: hb.Array  # (B, U, CONTEXT)


def view(
    what_if: hb.WhatIf,
    mission: hb.Mission,
    xy_m: hb.Array,
    user_xy_m: hb.Array,
    active: hb.Array,
    on_air: hb.Array,
    cell_m: float,
) -> View:
    heard = what_if.reception(xy_m, user_xy_m, active, on_air, _NUDGE_CELLS * cell_m)
    margin = np.log(heard.sinr + np.float32(1e-9)) - np.float32(
        mission.radio.sinr_threshold_db * math.log(10) / 10
    )
    offsets = (np.ascontiguousarray(user_xy_m.transpose(0, 2, 1)) / np.float32(cell_m)).astype(
        np.float32, copy=False
    )
    places = (xy_m / cell_m).astype(np.float32)
    users, drones = _describe(margin, heard.link, heard.server, active, mission.capacities, places, offsets)
    links = _relate(
        heard.signal,
        heard.east,
        heard.north,
        heard.frequency,
        heard.link,
        heard.sinr,
        active,
        on_air,
        places,
        offsets,
    )
    return View(users, links, drones)


@hb.kernel
def _squash(value: np.float32) -> np.float32:
    return value / (np.float32(1) + abs(value))


@hb.kernel
def _bump(value: np.float32) -> np.float32:
    return np.float32(1) / (np.float32(1) + value * value) ** 2


@hb.kernel
def _describe(
    margin: hb.Array,
    link: hb.Array,
    server: hb.Array,
    active: hb.Array,
    capacities: hb.Array,
    places: hb.Array,
    user_xy: hb.Array,
) -> tuple[hb.Array, hb.Array]:
    """Each user's margin over the threshold at several scales, and how crowded each station is."""
    (episodes, users), drones = margin.shape, places.shape[1]
    features = np.empty((episodes, USER_FEATURES, users), np.float32)
    context = np.empty((episodes, drones, CONTEXT), np.float32)
    for b in range(episodes):
        heard = np.zeros(len(capacities), np.float32)
        wanted = np.zeros(len(capacities), np.float32)
        row = features[b]
        for n in range(users):
            if active[b, n]:
                wanted[link[b, n]] += 1
                heard[link[b, n]] += np.float32(0.5) + np.float32(0.5) * _squash(np.float32(8) * margin[b, n])
        for s in range(len(capacities)):
            heard[s], wanted[s] = heard[s] / max(capacities[s], 1) - 1, wanted[s] / max(capacities[s], 1) - 1
        for n in range(users):
            s, u = link[b, n], min(link[b, n], drones - 1)
            row[0, n], row[1, n], row[2, n], row[3, n] = heard[s], heard[s], wanted[s], server[b, n] >= 0
            row[4, n] = (
                (user_xy[b, 0, n] - places[b, u, 0]) ** 2 + (user_xy[b, 1, n] - places[b, u, 1]) ** 2
                if s == u
                else -1
            )
        for n in range(users):
            m = margin[b, n]
            row[0, n], row[1, n] = _squash(np.float32(4) * row[0, n]), _squash(np.float32(25) * row[1, n])
            row[2, n], row[4, n] = _squash(np.float32(4) * row[2, n]), _squash(np.float32(8) * row[4, n])
            row[5, n] = _squash(m / np.float32(2))
            row[6, n] = _squash(np.float32(2) * m)
            row[7, n] = _squash(np.float32(8) * m)
            row[8, n], row[9, n] = _bump(np.float32(0.4) * m), _bump(np.float32(1.2) * m)
            row[10, n], row[11, n] = _bump(np.float32(3) * m), _bump(np.float32(8) * m)
        for u in range(drones):
            context[b, u, 0] = _squash(np.float32(4) * heard[u])
            context[b, u, 1] = _squash(np.float32(25) * heard[u])
            context[b, u, 2] = _squash(np.float32(4) * wanted[u])
            context[b, u, 3] = _squash(wanted[u] - heard[u])
            context[b, u, 4] = _squash(np.float32(4) * wanted[:drones].mean())
    return features, context


@hb.kernel
def _relate(
    signal: hb.Array,
    east: hb.Array,
    north: hb.Array,
    frequency: hb.Array,
    link: hb.Array,
    sinr: hb.Array,
    active: hb.Array,
    on_air: hb.Array,
    places: hb.Array,
    user_xy: hb.Array,
) -> hb.Array:
    """For a drone's own users and for the others: the slope of their margin as it moves, and their offset."""
    (episodes, users), drones = link.shape, places.shape[1]
    links = np.empty((episodes, RELATIONS, drones * PARTS, users), np.float32)
    per_signal, band = np.empty(users, np.float32), np.empty(users, np.int32)
    slope_x = np.empty(users, np.float32)
    slope_y = np.empty(users, np.float32)
    own = np.empty(users, np.float32)
    other, share = np.empty(users, np.float32), np.empty(users, np.float32)
    one, none, tiny, steepest = np.float32(1), np.float32(0), np.float32(1e-30), np.float32(_STEEPEST)
    for b in range(episodes):
        for n in range(users):
            # Times a rival's signal, this is its share of what the user's link must overcome.
            per_signal[n], band[n] = sinr[b, n] / (signal[b, link[b, n], n] + tiny), frequency[link[b, n]]
        for u in range(drones):
            here, there, above, flying = signal[b, u], east[b, u], north[b, u], one if on_air[b, u] else none
            for n in range(users):
                scale = np.float32(2 / _NUDGE_CELLS) / (there[n] + above[n] + tiny)
                x, y = (there[n] - here[n]) * scale, (above[n] - here[n]) * scale
                limit = steepest / (steepest + np.sqrt(x * x + y * y))
                slope_x[n], slope_y[n] = x * limit, y * limit
            for n in range(users):
                present = flying if active[b, n] else none
                own[n] = present if link[b, n] == u else none
                other[n] = present - own[n]
                share[n] = other[n] * min(here[n] * per_signal[n], one) if band[n] == frequency[u] else none
            at = u * PARTS
            _fill(links[b, _SERVES, at : at + PARTS], own, slope_x, slope_y)
            _fill(links[b, _DISTURBS, at : at + PARTS], share, slope_x, slope_y)
            for n in range(users):
                slope_x[n] = user_xy[b, 0, n] - places[b, u, 0]
                slope_y[n] = user_xy[b, 1, n] - places[b, u, 1]
                other[n] *= (
                    one / (one + np.float32(2) * (slope_x[n] * slope_x[n] + slope_y[n] * slope_y[n])) ** 2
                )
            _fill(links[b, _OWN, at : at + PARTS], own, slope_x, slope_y)
            _fill(links[b, _AROUND, at : at + PARTS], other, slope_x, slope_y)
    return links


@hb.kernel
def _fill(parts: hb.Array, weight: hb.Array, x: hb.Array, y: hb.Array) -> None:
    along_x, along_y, mass = parts[_X], parts[_Y], parts[_MASS]
    for n in range(len(weight)):
        along_x[n] = weight[n] * x[n]
    for n in range(len(weight)):
        along_y[n] = weight[n] * y[n]
    for n in range(len(weight)):
        mass[n] = weight[n]
