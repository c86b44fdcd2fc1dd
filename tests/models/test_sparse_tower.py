import torch
from hypothesis import given
from hypothesis import strategies as st

from lookalike.models.layers.attention import attend
from lookalike.models.towers.cover import cover, lattice
from lookalike.models.towers.windows import Windows

SIDES = st.integers(1, 26)


def projected(rows, columns):
    torch.manual_seed(0)
    return torch.randn(3, 1, 1 + rows * columns, 24)


@given(SIDES, SIDES)
def test_windows_with_every_patch_as_a_far_key_are_full_attention(rows, columns):
    query, key, value = projected(rows, columns)
    found = Windows(rows, columns).attend(100, query, key, value, heads=2)
    torch.testing.assert_close(found, attend(query, key, value, heads=2))


def test_far_keys_lose_nothing_of_a_few_kinds_of_patch():
    query, key, value = projected(24, 30)
    kind = torch.zeros(1 + 24 * 30, dtype=torch.long)
    kind[[5, 200, 201, 700]] = torch.tensor([1, 2, 2, 3])
    key, value = key[:, kind], value[:, kind]
    found = Windows(24, 30).attend(10, query, key, value, heads=2)
    torch.testing.assert_close(found, attend(query, key, value, heads=2), atol=1e-4, rtol=0)


@given(SIDES, SIDES, st.sampled_from([(-1, -1), (-1, 1), (0, 0), (1, -1), (1, 1)]))
def test_a_patch_reaches_its_neighbours_across_the_edges_of_windows(rows, columns, step):
    own = torch.cartesian_prod(torch.arange(rows), torch.arange(columns))
    wanted = (own + torch.tensor(step)).clamp(min=0).minimum(torch.tensor([rows - 1, columns - 1]))
    # A logit falls with the square of the distance from the wanted patch, and the class token's is far lower.
    query = torch.cat([200.0 * wanted, torch.full((len(own), 1), -100)], 1)
    key = torch.cat([own, own.square().sum(1, keepdim=True)], 1).float()
    query, key = (torch.cat([torch.tensor([[0, 0, 1e4]]), each])[None] for each in (query, key))
    found = Windows(rows, columns).attend(1, query, key, key, heads=1)[0, 1:, :2]
    # A leader may also be a far key, for the rest of its group.
    assert ((found - wanted).abs().amax(1) > 1e-3).sum() <= 4 * -(-len(own) // 100)


@given(SIDES, SIDES, st.integers(1, 100), st.booleans())
def test_a_cover_has_each_patch_in_one_group_and_no_group_empty(rows, columns, percent, blank):
    patches = projected(rows, columns)[0, 0, 1:] * (not blank)
    groups = cover(patches, lattice(rows, columns, 2), percent)
    assert groups.size_G.tolist() == groups.group_T.bincount().tolist() and groups.size_G.min() >= 1
    assert 0 <= len(groups.size_G) - len(patches) * percent / 100 < 1
    torch.testing.assert_close(groups.size_G @ groups.means(patches) / len(patches), patches.mean(0))


def test_a_lone_patch_is_not_merged_into_a_plain_ground():
    patches = 1 + 0.01 * projected(12, 12)[0, 0, 1:]
    patches[40, :4] = -1
    groups = cover(patches, lattice(12, 12, 2), 30)
    assert groups.size_G[groups.group_T[40]] == 1
