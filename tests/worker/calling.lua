--- A worker's service whose methods are the values of its parcel.
return function(values)
  return values
end
