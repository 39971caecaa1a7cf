-- The reference scores of the reviewed items. One row per item that has one.
select
    item_key,
    reference.reference
from reference
semi join items using (item_key)
