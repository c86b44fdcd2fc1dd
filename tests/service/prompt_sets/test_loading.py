import asyncio

from harness import COIN, picture, saved
from threadpoolctl import threadpool_limits

from lookalike.service.core import Service
from lookalike.service.schema.messages import ExampleImages
from lookalike.service.settings import Settings


def test_detection_and_interactions_share_what_a_set_has_learnt(tmp_path, cache_dir):
    async def check(sets):
        body = ExampleImages(images=[{"image": saved(picture("coins")), "examples": [COIN]}])
        for first in (True, False):
            stored = await sets.put_prompt_set("coins", body, create_only=False, if_version=None)
            one, other = await asyncio.gather(
                *(sets.load("coins", with_interactions=each) for each in (first, not first))
            )
            assert one.knowledge is other.knowledge and one.version == other.version == stored.version

    with threadpool_limits():
        asyncio.run(check(Service(Settings(data_dir=tmp_path, cache_dir=cache_dir, threads=1)).prompt_sets))
