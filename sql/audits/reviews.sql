-- Ratings that are missing or off the scale.
select
    reviews.user_key,
    reviews.item_key,
    reviews.rating
from reviews
cross join scale
where reviews.rating is null or reviews.rating not between scale.scale_low and scale.scale_high
